import { z } from "zod";

/** The config's `network` key: what its processes may reach besides the harness's services. */
export const networkSchema = z.strictObject({}).prefault({});
