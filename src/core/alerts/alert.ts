import type { AlertKind } from "../settings";

export interface Alert {
  kind: AlertKind;
  accountId: string;
  incidentId?: string;
  title: string;
  message: string;
}
