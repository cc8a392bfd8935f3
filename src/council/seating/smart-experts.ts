// Picks the experts that a task calls for, by the keywords in its text and in its changed paths.

import { foldText, stemOf, termsOf } from "../../platform/words.ts";
import type { SmartExpertsReport } from "../result.ts";

const MIN_EXPERTS = 2;
const MAX_EXPERTS = 3;

/** Past this, more paths of one kind say nothing new, and a large change would drown out the task's own words. */
const MAX_PATHS = 3;

/**
 * Seats the two or three experts that the task and the changed paths call for, in their given order.
 * Where nothing points to any role there is no ground to drop one, so all stay.
 */
export function selectSmartExperts<Expert extends { name: string }>(
  experts: Expert[],
  task: string,
  paths: string[] = [],
): { selected: Expert[] } & SmartExpertsReport {
  const text = foldText(task);
  const files = [...new Set([...paths, ...pathsInDiff(task)])];
  const scored = experts.map((expert) => ({ expert, reasons: evidenceFor(expert.name, text, files) }));
  const called = scored.filter(({ reasons }) => reasons.length > 0).length;
  const seats = called === 0 ? experts.length : Math.min(Math.max(called, MIN_EXPERTS), MAX_EXPERTS);
  const chosen = [...scored]
    .sort((a, b) => b.reasons.length - a.reasons.length)
    .slice(0, seats)
    .map(({ expert }) => expert);

  return {
    selected: experts.filter((expert) => chosen.includes(expert)),
    dropped: experts.filter((expert) => !chosen.includes(expert)).map(({ name }) => name),
    scores: Object.fromEntries(scored.map(({ expert, reasons }) => [expert.name, reasons.length])),
    reasons: Object.fromEntries(scored.map(({ expert, reasons }) => [expert.name, reasons])),
  };
}

/** The words and paths that call for this expert. One with a role of its own is called for by its name. */
function evidenceFor(name: string, text: string, paths: string[]): string[] {
  const nameWords = foldText(name).match(/[\p{L}\d]+/gu) ?? [];
  const keywords = ROLE_KEYWORDS.find(({ names }) => nameWords.some((word) => names.test(word)));
  const words = keywords ? (text.match(keywords.words) ?? []) : mentions(nameWords, text);
  const files = paths.filter((path) => {
    const spelled = foldText(path.replace(/(?<=[a-z])(?=[A-Z])/g, "-"));
    return keywords ? keywords.paths.test(spelled) : mentions(nameWords, spelled).length > 0;
  });
  const distinct = new Map(words.map((word) => [stemOf(word), word]));
  return [...distinct.values(), ...files.slice(0, MAX_PATHS)];
}

function mentions(nameWords: string[], text: string): string[] {
  const stems = new Set([...(text.match(/[\p{L}\d]+/gu) ?? []).map(stemOf), ...termsOf(text).keys()]);
  return nameWords.filter((word) => word.length > 1 && stems.has(stemOf(word)));
}

// Callers of the library pass a diff as part of the task.
function pathsInDiff(task: string): string[] {
  return [...task.matchAll(/^\+\+\+ b\/([^\t\r\n]+)/gm)].map(([, path = ""]) => path);
}

interface RoleKeywords {
  /** Names that people give an expert with this role. */
  names: RegExp;
  words: RegExp;
  paths: RegExp;
}

const LETTER = "[a-zа-я]";

/** Whole words, where a closing `*` stands for any ending. Chinese has no word edges, so it matches anywhere. */
function anyOf(spaced: string, chinese: string): RegExp {
  const words = spaced.split(/,\s*/).map((word) => word.replaceAll("*", `${LETTER}*`).replaceAll(" ", "[\\s_-]?"));
  return new RegExp(`(?<!${LETTER})(?:${words.join("|")})(?!${LETTER})|${chinese.replaceAll(" ", "|")}`, "g");
}

/** A folder, a file or a word in a file's name; else a file's extension. */
function pathsWith(words: string, extensions: string): RegExp {
  return new RegExp(
    `(?<![a-z])(?:${words.split(/\s+/).join("|")})s?(?![a-z])|\\.(?:${extensions.split(" ").join("|")})$`,
  );
}

const ROLE_KEYWORDS: RoleKeywords[] = [
  {
    names: /^(arch|architect|architecture|backend)$/,
    words: anyOf(
      `architect*, scal(?:e|es|ing|able|ability), microservice*, monolith*, database*, schema*, migrat*, cach(?:e|es|ed|ing),
      queue*, concurren*, latency, throughput, performance, refactor*, apis?, infrastructure, deploy*, shard*, replica*,
      distributed, backend*, coupling, deadlock*, race condition*, postgres*, redis, kafka, kubernetes, rate limit*,
      архитектур*, масштаб*, микросервис*, монолит*, баз* данных, бд, схем*, миграци*, к[еэ]ш*, очеред(?:ь|и|ью|ей|ям|ями|ях),
      производительн*, нагруз*, рефактор*, инфраструктур*, депло*, шард*, реплик*, распределенн*, б[еэ]кенд*, задержк*`,
      "架构 扩展性 可扩展 微服务 单体 数据库 迁移 缓存 队列 并发 延迟 吞吐 性能 重构 接口 基础设施 部署 分片 分布式 后端 限流",
    ),
    paths: pathsWith(
      "migration schema db database infra terraform helm k8s dockerfile compose server service api queue worker cache",
      "sql proto tf prisma graphql",
    ),
  },
  {
    names: /^(ux|ui|design|designer|frontend|usability|a11y)$/,
    words: anyOf(
      `ux, ui, gui, usability, accessib*, a11y, user interface*, user experience, user flow*, onboarding, buttons?, forms?,
      screens?, layouts?, navigation, modals?, dialogs?, menus?, frontend*, css, responsive, mobile, dashboards?,
      error message*, wireframe*, tooltip*, dark mode, landing page*,
      интерфейс*, юзабилити, удобств*, удобн*, пользовательск*, онбординг*, кнопк*, кнопок, форм(?:а|ы|е|у|ой|ам|ами|ах)?,
      экран(?:а|у|е|ом|ы|ов|ам|ами|ах)?, макет*, навигаци*, меню, фронтенд*, верстк*, дизайн*, мобильн*, адаптивн*`,
      "用户体验 界面 易用 无障碍 交互 按钮 表单 页面 屏幕 布局 导航 弹窗 菜单 前端 移动端 新手引导",
    ),
    paths: pathsWith(
      "ui component page view screen layout style theme locale i18n frontend",
      "css scss sass less html jsx tsx vue svelte xib storyboard",
    ),
  },
  {
    names: /^(ba|business|analyst|product|pm)$/,
    words: anyOf(
      `business*, revenue*, pricing, prices?, costs?, budget*, roi, kpis?, market(?:s|ing)?, customers?, stakeholder*,
      requirement*, scope, mvp, roadmap*, prioriti*, moneti*, subscription*, billing, invoic*, churn, competitor*, sales,
      profit*, user stor(?:y|ies),
      бизнес*, выручк*, доход(?:а|у|ом|е|ы|ов|ам|ами|ах)?, цен(?:а|ы|е|у|ой|ам|ами|ах)?, ценообраз*, ценност*, стоимост*,
      бюджет*, окупаем*, рын(?:ок|к*), заказчик*, требовани*, приоритет*, монетизаци*, подписк*, подписок, тариф*,
      конкурент(?:а|у|ом|ы|ов|ам|ами|ах)?, продаж*, прибыл*, затрат*`,
      "业务 商业 收入 营收 定价 价格 成本 预算 市场 客户(?!端) 需求 路线图 优先级 变现 订阅 计费 竞品 销售 利润",
    ),
    paths: pathsWith(
      "billing pricing invoice subscription checkout payment analytics requirement roadmap prd",
      "feature",
    ),
  },
  {
    names: /^(sec|security|appsec|infosec|secops)$/,
    words: anyOf(
      `secur*, insecure, auth, auth[nz], authenticat*, authori[sz]*, oauth*, sso, jwts?, log in, passwords?, credential*,
      secrets?, tokens?, encrypt*, crypto*, vulnerab*, exploit*, attack*, threat*, injection*, xss, csrf, ssrf, cors, tls,
      permission*, privacy, gdpr, pii, saniti[sz]*, 2fa, mfa, rbac, cve,
      безопасн*, небезопасн*, аутентифи*, авториз*, парол*, секрет(?:а|у|ом|е|ы|ов|ам|ами|ах|н*)?, токен*, шифр*, зашифр*,
      уязвим*, атак*, угроз*, инъекци*, взлом*, утеч*, защит*, прав* доступа, персональн* данн*`,
      "安全 认证 鉴权 授权 登录 密码 密钥 凭证 令牌 加密 漏洞 攻击 威胁 注入 权限 隐私 泄露",
    ),
    paths: pathsWith(
      `auth authn authz authentication authorization oauth login session password credential secret token jwt crypto
      security permission acl rbac csrf env`,
      "pem key crt",
    ),
  },
];
