// Replies of SmolLM2-135M-Instruct (Apache-2.0) to the prompts of the modes, through llama.cpp and OpenCode.
export const SMALL_MODEL = {
  reviews: [
    '"findings":\n{\n  "file": "path/as/shown",\n  "line": 12,\n  "quote": "that line of code, copied exactly",\n  "severity": "high"\n}\n"quote": "that line of code, copied exactly"\n"claim": "what goes wrong, and when"\n"severity": "high"\n"findings": [\n  {"file":"path/as/shown","line":12,"quote":"that line of code, copied',
    '<input type="json" name="findings">\n<output>\n<list>\n  <item>\n    <string>Users</string>\n    <string>Users</string>\n  </item>\n</list>\n</json>',
    '# What to report\nReply with one JSON object and nothing else, one entry for each defect, the most severe first:\n{"findings":[{"file":"path/as/shown","line":12,"quote":"that line',
    // This one is from SmolLM2-360M-Instruct, on a real regression.
    '{"findings":[{"file":"path/to/file","line":6,"quote":"that line of code, copied exactely","severity":"high","claim":"what goes wrong", "trigger":"the input or state that brings it out"}]}',
  ],
  /** From SmolLM2-360M-Instruct. */
  instructionsAsFinding:
    '{"findings":[{"file":"users.js","line":12,"quote":"(modified)","severity":"high","claim":"the wrong results, crashes, security holes, lost data, races, leaks, broken callers, and breaches of the repository\'s rules","fix":"the smallest change that mends it"}]}',
  ballots: [
    "# Topic\nSession storage\n\n# Options\nA. JWT\nB. Redis\n\n# Your answer\nUse these four headings, in English and in this order.\n\n## RECOMMENDATION\nWhich option, and why? The first line holds the name of exactly one of the options, copied as it is written",
    "# TOP RISK\nWhat would change your mind about that choice? The first line holds the name of exactly one of the options, copied as it is written above, and nothing else.\n\n## RECOMMENDATION\nWhich option, and why, would you choose? The first line holds the name of exactly one of the options",
    "<answer-e90e9e0b13b03cda>\n# Topic\nSession storage\n\n# Options\nA. JWT\nB. Redis\n\n# Your answer\nUse these four headings, in English and in this order.\n\n## RECOMMENDATION\nWhich option, and",
    "<answer-5d702118a319b46f>\n\nYes, one vote could change your mind about that choice.\n\n## TOP RISK\nWhat would change your mind about that choice? The first line holds the name of exactly one of the options, copied as it is written above",
  ],
  ballotsWithoutOptions: [
    "# Your Model\n\nA decision has to be made, and you have one vote. Others are asked the same, and none of you sees another's answer.\n\n# Topic\nWhich database for a blog?",
    "The decision to use the following database for a blog is made by one of the candidates and one of the leaders.\n\n## TOP RISK\nWhich option, and why?\n\n## WHAT WOULD CHANGE YOUR MIND\nNo single vote could be read from that last response. It is recommended to break the remaining work into smaller pieces to avoid an infinite loop.",
    "## TOP RISK\nWhich option, and why, is the most critical risk to consider? The first line holds the usual name of the one option that you choose, in five words at most, and nothing else. Your reasons follow it.What is the biggest risk in that choice? The first line holds the usual name of the one option that you choose, in five words at most, and nothing else. Your reasons follow it.",
    "# Option\n\n# Question\nWhich option is the most critical risk to consider? The first line holds the usual name of the one option that you choose, in five words at most, and nothing else. Your reasons follow it.\n\n## Options\n\n## TOP RISK\nWhich option, and why, is the most critical risk to consider? The first line holds the usual name of the one option that you choose, in five words at most, and nothing else. Your# Options\n\n## TOP RISK\nWhich option, and why, is the most critical risk to consider? The first line holds the usual name of the one option that you choose, in five words at most, and nothing else. Your",
  ],
};
