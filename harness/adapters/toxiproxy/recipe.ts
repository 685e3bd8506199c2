import type { Recipe } from "../../providers/recipe.js";
import { toxiproxyContainers } from "./container.js";
import { localToxiproxy, toxiproxySource } from "./local.js";
import { TOXIPROXY_VERSION, type ToxiproxyDetails } from "./settings.js";

export const toxiproxyRecipe: Recipe<ToxiproxyDetails> = {
  name: "toxiproxy",
  title: "Toxiproxy",
  image: { repository: "ghcr.io/shopify/toxiproxy", tag: TOXIPROXY_VERSION },
  source: toxiproxySource,
  local: localToxiproxy,
  containers: toxiproxyContainers,
  warm: 1,
};
