// Lint rules that oxlint does not have. Its own rules for these see only some of the cases.

/** A rule that reports every node for which `isWrong` holds, among those that `selector` finds. */
const forbid = (selector, isWrong, message) => ({
  create: (context) => ({
    [selector](node) {
      if (isWrong(node)) context.report({ node, message });
    },
  }),
});

const isUsedAsValue = (node) =>
  node.parent.type !== 'ExpressionStatement' && !(node.parent.type === 'ForStatement' && node.parent.test !== node);

/** A comment does not count as doing something: it never reaches the debug log. */
const doesNothing = (body) => (body?.type === 'BlockStatement' ? body.body.length === 0 : body?.name === 'undefined');

const SAY_WHY = "Handle the error by its code, or pass it to ignoring('reason') of runner/common/debug.ts.";

export default {
  meta: { name: 'sandbox' },
  rules: {
    'no-assignment-as-value': forbid('AssignmentExpression', isUsedAsValue, 'Assign in a statement of its own.'),
    'no-empty-catch': forbid('CatchClause', (clause) => doesNothing(clause.body), SAY_WHY),
    'no-empty-catch-handler': forbid(
      'CallExpression[callee.property.name="catch"]',
      (call) => doesNothing(call.arguments[0]?.body),
      SAY_WHY,
    ),
  },
};
