// Pieces that the prompts of every mode share.

/**
 * Fills `${name}` placeholders in one pass, so that a value is never read as a template.
 * A value without a placeholder is appended under its heading rather than dropped.
 */
export function fillTemplate(template: string, values: Record<string, string>): string {
  const filled = template.replace(/\$\{(\w+)\}/g, (placeholder, name: string) =>
    Object.hasOwn(values, name) ? (values[name] ?? "") : placeholder,
  );
  const unplaced = Object.entries(values).filter(([name]) => !template.includes(`\${${name}}`));
  return paragraphs(
    filled,
    ...unplaced.map(([name, value]) => `# ${name[0]?.toUpperCase()}${name.slice(1)}\n${value}`),
  );
}

export function languageRule(language: string | undefined): string {
  return `Write in ${language ?? "the language of the task"}.`;
}

/** Joins what is there with blank lines. */
export function paragraphs(...texts: (string | undefined | false)[]): string {
  return texts.filter(Boolean).join("\n\n");
}
