// The code of each engine in table.ts, loaded only when it is wanted.
import type { EngineDriver } from '../container/contract.js';
import type { EngineName } from './table.js';

const DRIVERS: Record<EngineName, () => Promise<{ driver: EngineDriver }>> = {
  docker: () => import('./docker/driver.js'),
  bwrap: () => import('./bwrap/engine.js'),
  compose: () => import('../team/engine.js'),
};

export async function loadDriver(name: EngineName): Promise<EngineDriver> {
  return (await DRIVERS[name]()).driver;
}
