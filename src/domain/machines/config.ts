import * as z from "zod";

export const machineName = z
  .string()
  .regex(/^[a-z\d][\w-]{0,31}$/i, "a name is up to 32 letters, digits, - and _, as gpu is in: machine add gpu me@gpu1");

const word = z.string().regex(/^[^\0\r\n]+$/, "must be one line, and not empty");
const destination = word.regex(/^[^-\s]\S*$/, "must be a destination such as user@host; give ssh's options as a list");

/** The fields of `Elsewhere`. */
export const elsewhereFields = { on: machineName.optional(), sbatch: z.array(word).optional() };

export const machineSettings = z
  .strictObject({
    ssh: z
      .union([destination, z.array(word)])
      .refine((ssh) => destination.safeParse([ssh].flat().at(-1)).success, "must end in a destination")
      .optional(),
    cwd: word.optional(),
    sync: z.boolean().default(false),
    scheduler: z.literal("slurm").optional(),
    sbatch: z.array(word).default([]),
    /** How long a file that a node wrote may take to show on the login node. */
    file_delay_s: z.number().min(0).max(3600).default(90),
  })
  .superRefine(({ ssh, scheduler, sbatch }, context) => {
    if (!ssh && !scheduler) context.addIssue('give ssh or, on a login node, scheduler = "slurm"');
    if (sbatch.length > 0 && !scheduler) context.addIssue('sbatch goes with scheduler = "slurm"');
  });

export type MachineSettings = z.infer<typeof machineSettings>;

export const machineSections = {
  machines: z
    .record(z.string(), machineSettings)
    .superRefine((machines, context) => {
      for (const name of Object.keys(machines)) {
        const fault = machineName.safeParse(name).error?.issues[0]?.message;
        if (fault) context.addIssue(`${name}: ${fault}`);
      }
    })
    .default({}),
};
