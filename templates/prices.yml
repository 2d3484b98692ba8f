# US dollars per million tokens, for calls whose agent reports tokens but no cost. A cost worked out from this table
# is marked as an estimate. These are list prices as the models were first offered, and are not kept current.
# To correct or add a model, write the same form to prices.yml in RALPH_HOME, which is read first.
# A name may be a glob. The longest one that matches wins.
"claude-*haiku*": { input: 1, cacheRead: 0.1, cacheWrite: 1.25, output: 5, contextWindow: 200000 }
"claude-*sonnet*": { input: 3, cacheRead: 0.3, cacheWrite: 3.75, output: 15, contextWindow: 200000 }
"claude-*opus*": { input: 5, cacheRead: 0.5, cacheWrite: 6.25, output: 25, contextWindow: 200000 }
"claude-*": { input: 5, cacheRead: 0.5, cacheWrite: 6.25, output: 25 }
"gpt-5": { input: 1.25, cacheRead: 0.125, output: 10 }
"gpt-5-codex": { input: 1.25, cacheRead: 0.125, output: 10 }
"gpt-5-mini": { input: 0.25, cacheRead: 0.025, output: 2 }
"gpt-5.1": { input: 1.25, cacheRead: 0.125, output: 10 }
"gpt-5.1-codex": { input: 1.25, cacheRead: 0.125, output: 10 }
"gpt-5.2": { input: 1.75, cacheRead: 0.175, output: 14 }
"gpt-5.2-codex": { input: 1.75, cacheRead: 0.175, output: 14 }
"gemini-2.5-pro": { input: 1.25, cacheRead: 0.125, output: 10 }
"gemini-2.5-flash": { input: 0.3, cacheRead: 0.03, output: 2.5 }
