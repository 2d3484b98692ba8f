# US dollars per million tokens, for calls whose agent reports tokens but no cost. A cost worked out from this table
# is marked as an estimate. To correct or add a model, write the same form to prices.yml in RALPH_HOME, which is read
# first. A name may be a glob, and the longest one that matches wins.
#
# List prices as of 2026-12-31, from LiteLLM 1.115.1's table and from what Claude Code 2.1.358 charges. The windows of
# GPT models are those that Codex 0.177.3 uses. A line for a whole family has the price of its dearest recent member,
# and no window, so that none is guessed too low. With `longCostsMore`, a request of Codex's above 272,000
# tokens costs twice as much in, and one and a half times as much out. Other higher prices for long prompts are left out.
"claude-*haiku*": { input: 1, cacheRead: 0.1, cacheWrite: 1.25, output: 5 }
"claude-haiku-4-5*": { input: 1, cacheRead: 0.1, cacheWrite: 1.25, output: 5, contextWindow: 200000 }
"claude-haiku-5-5*": { input: 0.1, cacheRead: 0.01, cacheWrite: 0.125, output: 0.5, contextWindow: 1000000 }
"claude-*sonnet*": { input: 3, cacheRead: 0.3, cacheWrite: 3.75, output: 15 }
"claude-sonnet-4-5*": { input: 3, cacheRead: 0.3, cacheWrite: 3.75, output: 15, contextWindow: 200000 }
"claude-sonnet-5*": { input: 2, cacheRead: 0.2, cacheWrite: 2.5, output: 10, contextWindow: 1000000 }
"claude-*opus*": { input: 5, cacheRead: 0.5, cacheWrite: 6.25, output: 25 }
"claude-opus-4-5*": { input: 5, cacheRead: 0.5, cacheWrite: 6.25, output: 25, contextWindow: 200000 }
"claude-opus-5-[56]*": { input: 4, cacheRead: 0.2, cacheWrite: 5, output: 20, contextWindow: 1000000 }
"claude-fable-5-2*": { input: 8, cacheRead: 0.2, cacheWrite: 10, output: 40, contextWindow: 1000000 }
"claude-*": { input: 10, cacheRead: 1, cacheWrite: 12.5, output: 50 }

"gpt-5{,-codex,.1,.1-codex,.1-codex-max}": { input: 1.25, cacheRead: 0.125, output: 10, contextWindow: 272000 }
"gpt-5{-mini,.1-codex-mini}": { input: 0.25, cacheRead: 0.025, output: 2, contextWindow: 272000 }
"gpt-5.{2,2-codex,3-codex}": { input: 1.75, cacheRead: 0.175, output: 14, contextWindow: 272000 }
"gpt-5.4": { input: 2.5, cacheRead: 0.25, output: 15, longCostsMore: true }
"gpt-5.4-mini": { input: 0.75, cacheRead: 0.075, output: 4.5, contextWindow: 272000 }
"gpt-5.5": { input: 5, cacheRead: 0.5, output: 30, contextWindow: 272000, longCostsMore: true }
"gpt-5.{6,6-sol}":
  { input: 5, cacheRead: 0.5, cacheWrite: 6.25, output: 30, contextWindow: 272000, longCostsMore: true }
"gpt-5.6-terra": { input: 2, cacheRead: 0.2, cacheWrite: 2.5, output: 12, contextWindow: 272000, longCostsMore: true }
"gpt-5.6-luna":
  { input: 0.2, cacheRead: 0.02, cacheWrite: 0.25, output: 1.2, contextWindow: 272000, longCostsMore: true }
"gpt-5-pro*": { input: 15, output: 120 }
"gpt-5.2-pro": { input: 21, output: 168 }
"gpt-*-pro": { input: 30, output: 180, longCostsMore: true }
"o1-pro": { input: 150, output: 600 }
"o3-pro": { input: 20, output: 80 }
"gpt-6*-astra": { input: 10, cacheRead: 1, cacheWrite: 12.5, output: 50, longCostsMore: true }
"gpt-6.[23]-astra": { input: 8, cacheRead: 0.4, cacheWrite: 10, output: 40, contextWindow: 272000, longCostsMore: true }
"gpt-6*-sol": { input: 2, cacheRead: 0.2, cacheWrite: 2.5, output: 10, longCostsMore: true }
"gpt-6.[12]-sol": { input: 2, cacheRead: 0.1, cacheWrite: 2.5, output: 10, contextWindow: 500000, longCostsMore: true }
"gpt-6.1-terra": { input: 1, cacheRead: 0.05, cacheWrite: 1.25, output: 5, contextWindow: 500000, longCostsMore: true }
"gpt-6-luna":
  { input: 0.1, cacheRead: 0.01, cacheWrite: 0.125, output: 0.5, contextWindow: 272000, longCostsMore: true }

"gemini-2.5-pro": { input: 1.25, cacheRead: 0.125, output: 10, contextWindow: 1048576 }
"gemini-2.5-flash": { input: 0.3, cacheRead: 0.03, output: 2.5, contextWindow: 1048576 }
"gemini-3*-pro*": { input: 2, cacheRead: 0.2, output: 12, contextWindow: 1048576 }
"gemini-3*-flash*": { input: 1.5, cacheRead: 0.15, output: 9, contextWindow: 1048576 }
"gemini-3-flash-preview": { input: 0.5, cacheRead: 0.05, output: 3, contextWindow: 1048576 }
"gemini-3.[678]-flash": { input: 0.75, cacheRead: 0.075, output: 3.75, contextWindow: 1048576 }
"gemini-*-flash-lite*": { input: 0.3, cacheRead: 0.03, output: 2.5, contextWindow: 1048576 }
