/** Stands for a terminal's id in the address of the screen of an agent that runs at the desk. */
export const agentScreen = "agent";
