import type { Tool } from "../tool.ts";
import { cancel } from "./cancel.ts";
import { compare } from "./compare.ts";
import { decide } from "./decide.ts";
import { doctor } from "./doctor.ts";
import { freeModels } from "./free-models.ts";
import { initFree } from "./init-free.ts";
import { listAgents } from "./list-agents.ts";
import { review } from "./review.ts";
import { run } from "./run.ts";
import { wait } from "./wait.ts";

export const TOOLS: Tool[] = [run, review, decide, compare, wait, cancel, listAgents, freeModels, doctor, initFree];
