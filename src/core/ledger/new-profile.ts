import { PROFILE_ID, type Profile } from "../records/profile";
import { defaultSettings } from "../settings";

export const newProfile = (salt: string, now: number): Profile => ({
  id: PROFILE_ID,
  salt,
  settings: defaultSettings(),
  tappedOrigins: [],
  horizon: 0,
  prunedAt: 0,
  latestAt: now,
  gaps: [],
  journalCursors: {},
});
