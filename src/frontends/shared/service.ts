import { CouncilService, type ServiceOptions } from "../../council/runs/service.ts";

export function createService(options: ServiceOptions = {}): CouncilService {
  return new CouncilService(options);
}
