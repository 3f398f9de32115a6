import { maskSecrets } from '../../core/settings/secrets.ts';
import { type SettingName, type Settings, withDefaults } from '../../core/settings/settings.ts';
import { RuleLoader } from '../../engine/rules/rule-loader.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { readStoredSettings } from '../../store/control/control.ts';

/** The crawl as a schedule's cycle would see it, whichever cycle is the latest now. */
export function withScheduleSettings(context: CrawlContext, own: Partial<Settings>): CrawlContext {
  const store = async () => ((await context.exists()) ? context.database() : null);
  async function settings(): Promise<Settings> {
    const db = await store();
    const stored: Partial<Settings> = { ...(db && (await readStoredSettings(db))), ...own };
    const standsFor = ([name, value]: [string, unknown]): boolean =>
      JSON.stringify(maskSecrets(name, value)) === JSON.stringify(stored[name as SettingName]);
    const given = Object.entries(context.given);
    if (!context.settingsAreStored) return withDefaults(stored, context.given, own);
    return withDefaults(stored, Object.fromEntries(given.filter(standsFor)));
  }
  const rules: CrawlContext['rules'] = async () =>
    new RuleLoader(context.hooks, context.notify).load(await settings(), await store());
  return { ...context, settings, rules };
}
