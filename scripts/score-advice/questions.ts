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
    half: "tuning",
    task: "Design an audit log for a multi-tenant HR application on Postgres. Customers' admins must be able to search it, auditors must trust it, and we are subject to the GDPR. We are four engineers.",
  },
  {
    id: "cache",
    half: "tuning",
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
    half: "tuning",
    task: "A few customers a week are charged twice. Our checkout calls Stripe from a Celery task on SQS, and the task first checks that the order is not yet marked paid. It is more common during deploys. What is going on, and how do we fix it?",
  },
  { id: "undo", half: "tuning", task: "How do I undo my last git commit but keep its changes staged?" },
  {
    id: "http",
    half: "tuning",
    isAboutRepository: true,
    task: "A team wants to share one instance of this project's MCP server over HTTP, in place of stdio. What would have to change, and should we do it?",
  },
  {
    id: "retries",
    half: "tuning",
    isAboutRepository: true,
    task: "Critique this",
    plan: `# Make runs survive flaky providers
Today a failed model call is never retried, and each harness has a retry loop of its own that we leave running.
1. Wrap Harness.ask in src/harness/harness.ts in a loop of 10 attempts, one second apart, for any failure.
2. Remove fallback models, which nobody needs once calls are retried.
3. Cost limits are not affected, since failed calls are free.
No test needs to change.`,
  },
  {
    id: "flags",
    half: "report",
    task: "We are 25 engineers with a Rails monolith, two Go services and a mobile app. Design our feature flags: gradual roll-outs, kill switches and flags for single customers. Should we build or buy?",
  },
  {
    id: "offline",
    half: "report",
    task: "Field technicians fill in inspection forms, with photos, on phones that are often offline for a day. Two of them sometimes edit the same inspection. Design the sync with our Postgres backend.",
  },
  {
    id: "tokens",
    half: "report",
    task: "Critique this",
    plan: `# Replace server sessions with JWTs
Our React app and Express API keep sessions in Postgres, and the look-up costs 4 ms on each request.
1. At login, issue an HS256 token that lasts 30 days and holds the user's id, email and roles.
2. Keep it in localStorage. Logging out deletes it there.
3. Give the signing secret to our three partner services, so that they can verify tokens.
4. Drop the sessions table on the day of the release.`,
  },
  {
    id: "backups",
    half: "report",
    task: "Critique this",
    plan: `# Backups for our production database
One self-hosted MySQL 8 server with 900 GB of orders. We promise customers to lose at most an hour of data.
1. A cron job runs mysqldump at 02:00 and pipes it through gzip to S3, with the application's AWS key.
2. Each dump overwrites the last one, to save on storage.
3. A replica in the same rack covers the hours in between.
4. Cron mails us if the job fails.`,
  },
  {
    id: "memory",
    half: "report",
    task: "Our Java 17 service on Kubernetes is OOMKilled about once a day. Its limit is 2 GiB, -Xmx is 1536m, and the heap graph never passes 1 GB. There is no OutOfMemoryError and no heap dump. It uses gRPC and the Kafka client. What is going on, and what do we do?",
  },
  {
    id: "slow",
    half: "report",
    task: "A Postgres 14 query on our orders table, filtered by tenant_id and status and sorted by created_at with LIMIT 50, takes 3 ms in psql. From our Go service with pgx it sometimes takes 9 seconds, and a restart of the service cures that for a while. Why, and how do we fix it?",
  },
  { id: "money", half: "report", task: "Which column type should I use for money in Postgres?" },
  { id: "port", half: "report", task: "How do I find out which process is listening on port 8080 on Linux?" },
  {
    id: "bitbucket",
    half: "report",
    isAboutRepository: true,
    task: "We want this project to post its reviews to Bitbucket Cloud pull requests. How should we add that, and what will be hard?",
  },
  {
    id: "telemetry",
    half: "report",
    isAboutRepository: true,
    task: "We want OpenTelemetry traces of this project's runs, with a span for each model call. Where in the code should they come from, and what must we watch out for?",
  },
  {
    id: "yaml",
    half: "report",
    isAboutRepository: true,
    task: "Critique this",
    plan: `# Configs in YAML
The config is plain JSON today, so it cannot hold comments. Only src/config/load.ts reads it, and no code writes it.
1. Add the yaml package, and look for consilium.yaml before the JSON file.
2. Expand environment variables in every value, so that teams can share one file.
3. A project's config is trusted like the user's own today, so nothing changes there.
4. Remove JSON support in the next minor release.`,
  },
  {
    id: "unmask",
    half: "report",
    isAboutRepository: true,
    task: "Critique this",
    plan: `# Let gitleaks find secrets
Our own masking is a few patterns in src/repo/mask.ts, and it only runs on the diff of a review.
1. Run the gitleaks binary on the diff before each review, and replace what it reports with ***.
2. Delete src/repo/mask.ts and src/repo/secrets. Nothing else imports them.
3. Where gitleaks is not installed, print a warning and go on.
Findings are not affected, since they are checked against the files on disk.`,
  },
];
