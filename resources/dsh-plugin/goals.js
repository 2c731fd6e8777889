// DSH stops a goal's rounds after an error, a Stop or a restart.

export const hasArmedGoal = (ctx, agent) => ctx.get('goals')?.get(agent)?.activation === 'armed';

/** Lets the agent's goal go on, if it is in one of these `phases` and has rounds left. */
export function resumeGoal(ctx, agent, phases) {
  const { id, revision, phase, activation, roundsStarted, maxGoalRounds } = ctx.get('goals')?.get(agent) ?? {};
  if (phases.includes(phase) && activation === 'disarmed' && roundsStarted < maxGoalRounds) {
    ctx.get('goals').resume(agent, { id, revision });
  }
}
