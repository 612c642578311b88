// Parameters that the operations on commands and watches share.
import * as z from "zod";

const MAX_COMMAND_CHARS = 4 * 1024 * 1024;
const MAX_PATTERN_CHARS = 10_000;
/** About 23 days, which is as far as a timer reaches. */
const MAX_SECONDS = 2_000_000;

// Limits are refinements, which keeps them out of the schemas that every model request carries.
export const word = z
  .string()
  .refine((text) => !text.includes("\0"), "cannot hold a NUL character")
  .refine((text) => text.isWellFormed(), "must be valid Unicode")
  .refine((text) => text.length <= MAX_COMMAND_CHARS, `may hold ${MAX_COMMAND_CHARS} characters`);
export const line = word.refine((text) => text !== "", "cannot be empty");
export const id = z.string().refine((given) => given !== "", "cannot be empty");
export const pattern = z
  .string()
  .refine(({ length }) => length > 0 && length <= MAX_PATTERN_CHARS, `must hold 1 to ${MAX_PATTERN_CHARS} characters`);
export const seconds = z.number().refine((given) => given >= 0, "must be 0 or more");
export const someSeconds = z
  .number()
  .refine((given) => given > 0 && given <= MAX_SECONDS, `must be above 0 and at most ${MAX_SECONDS}`);

export function wholeNumber(least: number, most?: number): z.ZodNumber {
  return z
    .number()
    .refine(
      (given) => Number.isSafeInteger(given) && given >= least && given <= (most ?? given),
      `must be a whole number, ${most === undefined ? `${least} or more` : `from ${least} to ${most}`}`,
    );
}
