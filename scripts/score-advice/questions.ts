// The questions that advice is measured on. Prompts are tuned on the first half and reported on the second.

export interface Question {
  id: string;
  half: "tuning" | "report";
  task: string;
  /** Attached as plan.md. */
  plan?: string;
  /** It is asked in a checkout of this repository at `REPOSITORY_COMMIT`. */
  isAboutRepository?: boolean;
}

export const REPOSITORY_COMMIT = "7bdfc4e";

export const QUESTIONS: Question[] = [
  {
    id: "webhooks",
    half: "tuning",
    task: "We are a B2B SaaS with 2,000 customers, on Postgres and Node. Design how we deliver webhooks to customers' servers, at about 3 million events a day.",
  },
  {
    id: "rename",
    half: "tuning",
    task: "Critique this",
    plan: `# Rename users.name to users.full_name
Postgres 15, 80 million rows, 12 API pods with rolling deploys, a read replica that feeds reporting.
1. Add full_name TEXT NOT NULL DEFAULT ''.
2. Run UPDATE users SET full_name = name in the migration.
3. Deploy the code that reads and writes only full_name.
4. Drop name in the same release, so that nobody forgets.
If anything goes wrong, we roll the deploy back.`,
  },
  {
    id: "resets",
    half: "tuning",
    task: "About 0.1% of requests from our AWS ALB to our Node 20 service end in 502. The service logs no error for them, CPU is low, and it happens more at night, when traffic is light. Why, and what do we do?",
  },
  {
    id: "status",
    half: "tuning",
    task: "Which HTTP status should a REST API return when a DELETE succeeds and there is no body?",
  },
  {
    id: "encrypt",
    half: "tuning",
    isAboutRepository: true,
    task: "We want this project to encrypt its stored runs at rest. How should we do it, and what in the code does it touch?",
  },
  {
    id: "sqlite",
    half: "tuning",
    isAboutRepository: true,
    task: "Critique this",
    plan: `# Move stored runs to SQLite
Each run is one JSON file today, written once when the run ends, by src/store/store.ts. Nothing else reads those files.
1. Add better-sqlite3 and a table runs(id, json).
2. Replace the read and write functions in src/store/store.ts.
3. Delete the lock files, since SQLite does the locking.
4. Old runs are not migrated: they expire after a week anyway.`,
  },
  {
    id: "audit",
    half: "report",
    task: "Design an audit log for a multi-tenant HR application on Postgres. Customers' admins must be able to search it, auditors must trust it, and we are subject to the GDPR. We are four engineers.",
  },
  {
    id: "cache",
    half: "report",
    task: "Critique this",
    plan: `# Cache product pages in Redis
Our shop's product endpoint takes 400 ms and the database is at 85% CPU on sale days.
1. Cache the whole JSON response under product:{id} for 24 hours. It includes price, stock and the customer's discount.
2. On a product update, delete the key and then commit the transaction.
3. Warm all 300,000 products at midnight.
4. Use the Redis that holds our sessions, with allkeys-lru.
5. Ship it the day before Black Friday.`,
  },
  {
    id: "charges",
    half: "report",
    task: "A few customers a week are charged twice. Our checkout calls Stripe from a Celery task on SQS, and the task first checks that the order is not yet marked paid. It is more common during deploys. What is going on, and how do we fix it?",
  },
  { id: "undo", half: "report", task: "How do I undo my last git commit but keep its changes staged?" },
  {
    id: "http",
    half: "report",
    isAboutRepository: true,
    task: "A team wants to share one instance of this project's MCP server over HTTP, in place of stdio. What would have to change, and should we do it?",
  },
  {
    id: "retries",
    half: "report",
    isAboutRepository: true,
    task: "Critique this",
    plan: `# Make runs survive flaky providers
Today a failed model call is never retried, and each harness has a retry loop of its own that we leave running.
1. Wrap Harness.ask in src/harness/harness.ts in a loop of 10 attempts, one second apart, for any failure.
2. Remove fallback models, which nobody needs once calls are retried.
3. Cost limits are not affected, since failed calls are free.
No test needs to change.`,
  },
];
