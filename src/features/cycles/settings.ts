import { type Settings, withDefaults } from '../../core/settings/settings.ts';
import { RuleLoader } from '../../engine/rules/rule-loader.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { unstorablePart } from '../../feature-support/options.ts';
import { readStoredSettings } from '../../store/control/control.ts';

/** The crawl as a schedule's cycle would see it, whichever cycle is the latest now. */
export function withScheduleSettings(context: CrawlContext, own: Partial<Settings>): CrawlContext {
  const store = async () => ((await context.exists()) ? context.database() : null);
  async function settings(): Promise<Settings> {
    const db = await store();
    const stored: Partial<Settings> = { ...(db && (await readStoredSettings(db))), ...own };
    if (!context.settingsAreStored) return withDefaults(stored, context.explicitSettings, own);
    return withDefaults(stored, unstorablePart(context.explicitSettings, stored));
  }
  const rules: CrawlContext['rules'] = async () =>
    new RuleLoader(context.hooks, context.notify).load(await settings(), await store());
  return { ...context, settings, rules };
}
