// What a person may choose from in a session.
import { resolveTarget, splitName } from "#src/domain/models/target.ts";
import { providerNames } from "#src/domain/secrets/credentials.ts";
import type { Handlers } from "#src/runtime/actor/handlers.ts";
import type { Loop } from "../loop.ts";
import { listedModels } from "../providers/known-models.ts";
import { callableSkills } from "./attachments.ts";

export function optionHandlers(loop: Loop): Pick<Handlers<"turn-loop">, "session_options"> {
  return {
    async session_options({ session: reference }, call) {
      const session = await loop.sessions.find(reference);
      const { config } = await session.surroundings();
      function isUsable(provider: string): boolean {
        try {
          resolveTarget(`${provider}/any`, config, call.caller.env, loop.runtime.home);
          return true;
        } catch {
          return false;
        }
      }
      const usable = providerNames(config).filter(isUsable);
      const configured = [config.model ?? [], Object.keys(config.models)].flat();
      const models = [
        session.state.model,
        ...configured.filter((name) => usable.includes(splitName(name).provider)),
        ...usable.flatMap(listedModels),
      ];
      const skills = (await callableSkills(loop, session, call)).map(({ name, description }) => ({
        name,
        description,
      }));
      return { models: [...new Set(models)], skills };
    },
  };
}
