/** Leaves out what differs between two failures of one cause: ids, hashes and numbers. */
const causeOf = (problem) => problem.split('\n')[0].replace(/\b[0-9a-f]{6,}\b|\d+/g, '#');

const indent = (text) => text.trim().split('\n').slice(0, 30).join('\n').replace(/^/gm, '    ');

/** One paragraph a cause: the trials that met it, and the first of them in full. */
export function describeFailures(name, trials) {
  const causes = new Map();
  for (const trial of trials.toSorted((a, b) => a.call - b.call)) {
    for (const problem of trial.problems) {
      const cause = causeOf(problem);
      if (!causes.has(cause)) causes.set(cause, { problem, trial, faults: [] });
      causes.get(cause).faults.push(`${trial.mode}:${trial.call}`);
    }
  }
  const paragraphs = [...causes.values()].map(({ problem, trial, faults }) =>
    [
      `* ${problem.split('\n')[0]}`,
      `  in ${faults.length} of ${trials.length} trials: ${faults.join(' ')}`,
      `  TRIAL=${name}:${trial.mode}:${trial.call} hit ${trial.hit ?? 'no call'}`,
      indent(problem),
      `  The faulted command exited with ${trial.status}:`,
      indent(trial.stderr),
    ].join('\n'),
  );
  return paragraphs.join('\n');
}

export function describeCounts(name, { faultless, trials, seconds }) {
  const modes = [...new Set(trials.map(({ mode }) => mode))].sort();
  const counts = modes.map((mode) => `${mode} ${trials.filter((trial) => trial.hit && trial.mode === mode).length}`);
  const failed = trials.filter(({ problems }) => problems.length > 0).length;
  const pace = (seconds / trials.length).toFixed(2);
  return `${name}: ${faultless.calls.length} calls; faults: ${counts.join(', ')}; ${failed} failed; ${pace} s a trial`;
}
