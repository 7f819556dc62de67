import type { MessageInitShape } from "@bufbuild/protobuf";
import type { CreateSessionRequestSchema } from "@schema/service";
import { server } from "../network/connection";
import { generateRandomKey } from "../network/token";
import { navigateTo } from "../state/navigation";

/** Creates a session and navigates to it. */
export async function createSession(
  request: MessageInitShape<typeof CreateSessionRequestSchema>,
): Promise<void> {
  const value = { ...request, commandId: generateRandomKey() };
  navigateTo((await server.sendRequest({ case: "createSession", value }, "session")).id);
}
