# The keys and their $ values are those of en.yaml.
mark:
  comma: 、
  pause: ，
  colon: $1：$2
time:
  seconds: $1 秒
  minutes: $1 分钟
  hours: $1 小时
  days: $1 天
  ago: $1前
  in: $1后

section:
  decision: 需要决定
state:
  queued: 排队中
  working: 处理中
  parked: 已挂起
  awaiting: 等待人工
  ended: 已结束
stage:
  any: 运行
  smoke: 冒烟测试
  sweep: 完整测试
  probe: 二分探测
verdict:
  unknown: 未比较
outcome:
  none: 未启动
  validated: 已验证
  regressed: 有退化
  failed: 失败
  closed-by-maintainer: 已关闭
  superseded: 已被取代
  deferred: 已推迟
  handed-off: 已转交
  withdrawn: 已撤回
  merged: 已合并
  checked: 已检查
  checks-failed: 检查未通过
about:
  validated: 已通过完整测试的验证
  regressed: 未通过门禁
  failed: 新镜像未通过验证
  closed-by-maintainer: 维护者已关闭
  superseded: 候选镜像已不再适用
  deferred: 已推迟，与镜像本身无关
  handed-off: 已由人工接手
  withdrawn: 此前的验证已失效
  merged: 维护者已合并
  checked: 没有检查报错，未做任何测量
  checks-failed: 检查未通过
status:
  nothing: 无需处理
  next: 即将开始
  measured: 吞吐量 $1 · $2
  working: 正在 GitHub 上处理
  working-on: 正在处理$1
reason:
  run-failed: 运行失败
  incomplete: 结果缺少测试点或评测
  run-never-started: 运行始终未启动
  run-timed-out: 运行未按时结束
  image-moved: 该标签已指向另一个镜像
  image-gone: 镜像仓库已删除新镜像
  main-changed: 默认分支上该配置族已有改动
  foreign-commit: 有人向分支推送了提交
  hand-off-label: 带有转交标签
  reopened: 有人重新打开了此 PR
  base-changed: 有人更改了目标分支
  second-agent: 同一账号下的另一个 agent 向分支推送了提交，请停止其中一个
  main-rewritten: 强制推送移除了分支所包含的一个提交
  unlabelled: 有人移除了 sweep 标签
  conflict: 与默认分支冲突
  stopped: 维护者已停止
  preempted: 运行被抢占的次数过多
  no-capacity: 集群始终没有空位
  infrastructure: 集群持续故障
  error: 代理遇到错误，无法继续
  held: 被预检拦截
  checks-failed: 有检查未通过
  checks-timed-out: 检查未按时结束
  checks-forbidden: 令牌无权读取检查和提交状态
wait:
  run: 已挂起，等待$stage结束
  preemption: 已被抢占，等待调度器重跑$stage
  review: 等待审查
  decision: 等待决定
  dry-run: 试运行：下一步将写入 GitHub
  turn: 正在申请启动$stage
  keys: 配置中已不再包含 $detail
  paused: $detail 已暂停全部升级
  cluster: 等待我们在 $detail 上的另一个运行结束
  capacity: 等待 $detail 空出节点
  cluster-rest: $detail 连续故障，正在冷却
  budget: 等待 GPU 预算
  slot: 等待进行中的升级完成
  reviewers: 等待人工处理的 PR 过多
  rest: 上次升级（$detail）后的冷却期
  canary: 由 $detail 先试用该镜像
  other-pull: 另一个 PR 正在修改此镜像：$detail
  bad-image: 已知该镜像会失败：$detail
  rejected: 该镜像已被人工否决：$detail
  too-large: 成本超过一天的 GPU 预算
  held: 运行前已被拦下：$detail
  unresolved: 暂时无法开始：$detail
  checks: 等待仓库自己的检查
  first-check: 尚未出现任何检查
event:
  opened: 已创建草稿并固定基线
  parked: 已启动$stage
  resumed: $stage已结束
  sweep-retried: 默认分支有更新，完整测试重新开始
  ended: 结果：$outcome
  waiting: $wait
  preempted: $stage被抢占
  rerun: 已重跑$stage中失败的任务
  repaired: 已提交修复 $commit
  unrepaired: 未作修复：$detail
  probing: 正在尝试 $detail
  retargeted: 改用 $detail 继续
  kept-current: 已合入默认分支
  sync-held: 暂不同步，因为推送会使 $actor 的签核失效
  restarted: 重新验证：$detail
  sync-declined: 未同步，因为推送会取消正在运行的完整测试
  duplicate: 已取消重复的运行
  asked: $actor 请求：$verb
  recovered: 状态丢失后已重新接管此 PR
  checking: 等待 $commit 的检查
  opened-checks: 已创建 PR
  restarted-checks: 重新检查：$detail

verb:
  stop: 停止
  retry: 重试
  accept: 接受
  sync: 同步
  adopt: 接管
  bump: 立即升级
  pause: 暂停
  resume: 恢复
  forget: 清除
effect:
  stop: 取消其运行并关闭 PR
  retry: 重新尝试此次升级
  accept: 接受性能退化，继续进入审查
  sync: 合入默认分支，已有的签核将失效
  adopt: 验证分支的当前内容，包括人工提交
  bump: 忽略等待原因，排到队列最前
  pause: 不再启动新的升级或运行，进行中的运行不受影响
  resume: 重新开始启动升级和运行
  forget: 不再依据这条记录行事
taken:
  stop: 已请求停止 $1。
  retry: 已请求重试 $1。
  accept: 已接受 $1 的性能退化。
  sync: 已请求将 $1 与默认分支同步。
  adopt: 已请求验证 $1 的当前内容。
  bump: 已将 $1 排到队列最前。
  pause: 已暂停。进行中的运行不受影响，不再启动新的运行。
  resume: 已恢复。
  forget: 已清除 $1。
via:
  github: GitHub 评论
  web: 本页面
  api: 命令行或 API

edit:
  rename: 将 $name 改名为 $new
  rename-valued: 将 $name 替换为 $new $value
  remove: 删除 $name
  set: 设置 $name
  set-valued: 将 $name 设为 $value
  copy: 在 $name 之外同时设置 $new
  lower: 将 $name 降低 $value
  raise: 将 $name 提高 $value
source:
  preflight: 预检
  memory: 其他配置族
  signature: 已知故障
  command: 修复命令
finding:
  valid: 有效
  removed: 已删除
  renamed: 已改名
  no-longer-read: 不再读取
  unknown: 未知
hold:
  engine-patch: 给引擎打了补丁
  broken-pin: Dynamo 版本不兼容
  retired-model: 模型已退役
  removed-flag: 参数已移除
  blocked: 无法验证
class:
  drift: 参数或环境变量变更
  incompatible: 驱动或 GPU 不兼容
  model-access: 模型无法获取
  accuracy: 准确率问题
  unknown: 原因未知
  regression: 性能退化
lesson:
  bad-image: 问题镜像
  good-image: 可用镜像
  repair: 修复
  infrastructure: 集群故障
learnt:
  bad-image: 在 $where 上失败（$cause）
  good-image: 在 $where 上运行正常
  repair: 在 $where 上有效：$edits
  infrastructure: $runner 出现故障（$cause）
pin:
  stale: 落后
  blocked: 受阻
  current: 最新
  gone: 已删除
  custom: 自定义
  ignored: 已忽略
  error: 出错
warning:
  expiring: 即将过期
  flavour-ended: 变体已停更
  digest-moved: 标签已变动
  may-be-older: 可能更旧
  unchecked: 未检查
channel:
  same: 沿用当前系列
  nightly: 每日构建
  release: 正式版本

metric:
  mean_ttft: 首 token 延迟
  mean_tpot: 每 token 延迟
  median_ttft: 首 token 延迟中位数
  median_tpot: 每 token 延迟中位数
  p90_ttft: P90 首 token 延迟
axis:
  median_tpot: 交互性中位数（每用户 token/s）
  mean_tpot: 交互性（每用户 token/s）
  p90_intvty: P90 交互性（每用户 token/s）
  p90_full_response_intvty: P90 完整响应交互性（每用户 token/s）
signal:
  better: 提升超出噪声
  worse: 退化超出噪声
noise:
  history: 根据基线历史估计
  smoke-and-sweep: 根据冒烟测试和完整测试估计
  history-and-smoke: 根据历史和冒烟测试估计
  floor: 采用配置的下限值
  raised-floor: 根据少量重复测量估计
rule:
  throughput-loss: 吞吐量损失超限
  latency-loss: 延迟超限
  request-errors: 失败的请求过多
  eval-loss: 准确率损失超限
  eval-floor: 低于最低分数
cause:
  missing: 没有结果
  missing-field: 结果缺少 $got
  bad-value: $got 不是有效数值
  benchmark-failed: 基准测试失败
  wrong-image: 实测的镜像是 $got
  wrong-recipe: 实测的是另一个配方
  duplicate: 重复测量
  foreign: 不在矩阵中
  no-baseline: 没有基线
  ambiguous: 存在多个无法区分的基线
  bad-baseline: 基线的 $got 不可用
  unknown-dataset: 数据集未知
  other-dataset: 数据集是 $got，而非 $want
  other-statistic: 统计量是 $got，而非 $want
  other-sample-count: 样本数不一致
  wrong-commit: 实测的提交是 $got，而非 $want
  manifest-mismatch: 测试清单中的 $got 与预期不符
  artifact-expired: 产物 $got 已过期
  artifact-too-large: 产物 $got 过大
  artifact-corrupt: 产物 $got 无法读取：$detail

health:
  credential: GitHub 拒绝了代理的凭据，代理无法发现 PR 已关闭，也无法取消运行。
  state: 代理的状态无法写入，所有升级都已停滞，运行也不会被取消。
  repository: 该仓库的名称现已属于另一个仓库。
  default-branch: 默认分支有错误，升级无法开始或同步。
  fleet: 总控工作流没有响应。
  poll: 对 GitHub 的轮询已久未成功，可能漏掉已关闭的 PR 或已结束的运行。
  discovery: 镜像检查持续失败，无法发现更新的镜像。

remedy:
  credential: 请将有效的令牌写入 github.token-file，代理会重新读取。更换 GITHUB_TOKEN 或 App 密钥后需要重启。
  state: 请为状态目录所在的磁盘腾出空间，并解除文件大小限制。如使用外部集群，请检查 Temporal 及其数据库。
  repository: 请停止代理，将 repo 改为原仓库现在的名称，然后重新启动。
  default-branch: 请在默认分支上修正该文件，之后代理会自行继续。
  fleet: 请确认 Temporal 和至少一个 worker 正在运行，并在日志中查找失败的工作流任务。
  poll: 请检查网络、GitHub 的服务状态和速率限制；可用 nightbump doctor 检测。
  discovery: 请用相同的设置运行 nightbump plan，查看具体错误。

page:
  problem-since: 始于 $1。
  queue: 队列
  fleet: 全部镜像
  memory: 记忆
  activity: 操作记录
  skip: 跳到正文
  light: 切换为浅色
  dark: 切换为深色
  other-language: English
  stale: 代理没有响应，当前显示的是最后一次获取的内容。
  dry-run: 试运行：不会写入 GitHub，也不会启动任何运行。
  one-at-a-time: 一次只进行一项升级，因为既没有调度器状态，也没有低队列优先级来保护他人的任务。
  paused: $1 于 $2暂停了全部升级。进行中的运行不受影响，不再启动新的运行。
  discovered: $1检查过镜像仓库
  undiscovered: 对镜像仓库的首次检查尚未结束。
  acting-as: 当前操作者：$1
  change-name: 更改名字
  sign-out: 退出登录
  refused: 未执行：$1
  missing: 页面不存在
  trouble: 代理无法响应
  trouble-about: 代理可能正忙，或无法连接 Temporal。
  back: 返回队列
  checks-only: 此仓库不做任何测量，升级只经过预检和仓库自己的检查。
filter:
  label: 筛选
  owner: 负责人
  hardware: 硬件
  engine: 引擎
  any: 全部
  apply: 应用
  clear: 清除筛选
  none: 没有符合筛选条件的内容。
column:
  bump: 升级
  status: 状态
  owners: 负责人
  gpu-hours: GPU 小时
  age: 已持续
  actions: 操作
  key: 配置项与镜像
  behind: 落后
  lesson: 记录
  learnt-by: 来源
  expires: 过期时间
  when: 时间
  who: 操作者
  what: 操作
  via: 途径
  run: 运行
  result: 结果
  point: 测试点
  notes: 说明
  old: 旧
  new: 新
  change: 变化
queue:
  ready: $1 项等待审查
  decision: $1 项需要决定
  calm: 暂无需要处理的事项
  empty: 没有进行中或排队中的升级。“全部镜像”页面说明了每个镜像保持不变的原因。
  budget: 过去 24 小时的 GPU 小时数
  budget-of: / $1
  spent: 已用 $1
  reserved: 已预留 $1
  mergeable: 可合并
  conflicts: 有冲突
  behind: 落后 $1 天
  expired: 当前镜像已删除
  more-moves: 另有 $1 个配置项
  repairs: $1 次修复
  estimate: 一次冒烟测试加一次完整测试的估算值
  until: 最多再等 $1
  review: 去审查
  held: 已拦下
  too-large: 成本过高
bump:
  on-github: 在 GitHub 上打开
  asked-by: 发起人
  started: 开始于
  gpu-hours: GPU 小时
  estimated: 预估 $1
  timeline: 时间线
  edit: 改动
  stack: 软件栈
  unmoved: 镜像不变，但一并测试
  repairs: 修复
  preflight: 预检
  preflight-counts: $2 个参数和环境变量中，有 $1 个在新引擎中有效。
  preflight-unknown: 以下各项在新旧引擎的源码中均未出现，可能由其他程序读取：$1
  preflight-empty: 未检查任何参数或环境变量。
  preflight-unchecked: 未检查：$1
  overridden: 被人工放行的拦截项
  diff: 差异
  diff-cut: 差异过长，此处已截断，完整内容见 GitHub。
  diff-failed: 无法读取差异：$1
  runs: 运行
  attempt: 第 $1 次尝试
  passed: 通过
  not-passed: 未通过
  culprit: 二分查找
  culprit-found: 以 $3 为测试点，用 $1 次运行排查了 $2 个镜像。
  first-bad: 首个问题镜像
  last-good: 最后的可用镜像
  none-good: 比当前镜像更新的都不可用。
  commits: 两者之间的上游提交
  failing-run: 失败的运行
results:
  sweep: 完整测试的结果
  smoke: 目前的结果
  complete: 全部已验证
  incomplete: 不完整
  gate-passed: 已通过门禁
  gate-failed: 未通过门禁
  mean-of: $1 个测试点的几何平均
  median-of: $1 个测试点的中位数
  threshold: 达到 $1% 才标记
  stands-for: 代表 $1 个测试点的中位数
  within-noise: 在噪声范围内
  curves: 吞吐量与交互性
  curves-about: 越靠右上方越好。各点标注的是并发数。
  old-image: 旧镜像
  new-image: 新镜像
  y: $1（每 GPU token/s）
  deltas: 各测试点的变化与噪声
  deltas-about: 落在灰色区间内的变化可能仅由噪声造成。
  noise: 单次运行噪声 $1%，$2
  was: 原为 $1
  band: "区间：$1 至 $2"
  higher: 越高越好
  lower: 越低越好
  table: 以表格查看数据
  unmoved: 镜像未变
  dropped: 合并后，以下已发布的测试点将从曲线上消失：$1
fleet:
  title: $1 个镜像配置
  behind: $1 个落后，中位数为 $2 天。
  deleted: $1 个已被镜像仓库删除。
  current: 没有落后的镜像。
  by-hand: 升级指定的配置项
  by-hand-about: 所有配置项放入同一个 PR。镜像和渠道至多填一项。
  keys: 配置项或通配符
  image: 镜像
  channel: 渠道
  configured: 按配置
memory:
  about: 各次升级积累的经验，供其他升级参考。每条记录都会自动过期。
  empty: 目前没有任何记录。
  forget-all: 全部清除
activity:
  about: 谁请求了什么，最新的在前。
  empty: 还没有人发出过请求。
confirm:
  stop: 停止 $1？
  stop-about: 将取消其运行，并关闭其 PR（如有）。之后可通过“重试”重新开始。
  forget: 清除全部记录？
  forget-about: 已知会失败的镜像将再次在 GPU 上运行。
  who: 请问你是谁？
  name: 你的名字
  name-about: 每次操作都会记录该名字，并可能显示在 GitHub 上。此浏览器会记住它。
  bad-name: 请输入 1 到 64 个可打印字符。
  save: 保存
  cancel: 取消
sign-in:
  title: 登录
  token: 令牌
  token-about: 即 web.token-file 所指文件的内容。
  wrong: 令牌不正确。
  slow-down: 错误次数过多，请稍等几秒。
