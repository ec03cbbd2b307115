import { UserError } from "../../../core/utilities/errors";

/** The user asked for something that cannot be done. Unlike a relay that cannot be had, it keeps any job from starting. */
export class OptionError extends UserError {}

/** An error on its way from one process to another. */
export interface Failure {
  error: string;
  isOptionError?: boolean;
}

export const failureOf = (error: Error): Failure => ({
  error: error.message,
  isOptionError: error instanceof OptionError,
});

export const errorOf = ({ error, isOptionError }: Failure) => new (isOptionError ? OptionError : UserError)(error);
