"""The shorter stories: older formats, and sessions that went wrong or nowhere."""

from collections.abc import Iterator

from samples.session import PRO, Session, epoch_ms
from samples.tools import Project

ORDERS = '''\
def list_orders(db, user_id):
    """返回用户的全部订单及其商品。"""
    orders = db.query(Order).filter_by(user_id=user_id).all()
    return [order.to_dict(with_items=True) for order in orders]
'''
FEED = """\
export function feed(posts) {
  return posts
    .sort((a, b) => b.date - a.date)
    .slice(0, 20)
    .map(toEntry)
}
"""
MIGRATION = "ALTER TABLE products ADD COLUMN stock integer NOT NULL DEFAULT 0;\n"


def slow_orders() -> Session:
    api = Project("/home/dev/orders-api", 3, {"app/orders.py": ORDERS})
    created = epoch_ms("2026-11-24T02:31:47.902Z")
    chat = Session("e85b1f60-3d24-47c9-8b7e-09a6c5d2f413", 3, api.cwd, created, PRO, window=16_384)
    chat.start(title="排查订单接口变慢")
    queries = "".join(
        f"10:31:02 SELECT * FROM items WHERE order_id = {7001 + n} ({38 + n * 7 % 9} ms)\n" for n in range(60)
    )

    chat.prompt("订单列表接口最近要两秒多才返回，帮我看看慢在哪里。", 15)
    chat.step(
        api.bash("tail -n 60 logs/sql.log", "查看最近的 SQL 日志", queries, 45),
        api.read("app/orders.py"),
        think="先看 SQL 日志，再对照代码。列表接口变慢，多半是查询次数太多。",
        say="我先看一下 SQL 日志和接口代码。",
    )
    chat.step(
        think="同一条查询重复了六十次，只有订单号不同。",
        say="这是典型的 **N+1 查询**：\n\n1. 先用一条查询取出全部订单；\n"
        "2. `to_dict()` 再为每个订单单独查一次商品。\n\n"
        "60 个订单就是 60 次查询，每次约 40 毫秒，合计约 2.5 秒。",
    )

    chat.prompt("把所有可能的优化方案都详细讲一遍。", 52)
    chat.cancel(think="可以从预加载、分页和缓存三个方面来讲。", say="第一种方案是预加载，也就是在查询订单的同时")

    chat.prompt("不用讲了，直接改成预加载吧。", 6)
    chat.prune(keep=130)
    chat.compact(
        "## 目标\n- 让订单列表接口变快。\n\n## 已知\n- `app/orders.py` 的 `list_orders` 存在 N+1 查询。\n"
        "- 60 个订单耗时约 2.5 秒，代码尚未修改。"
    )
    chat.step(
        api.edit("app/orders.py", "db.query(Order).", "db.query(Order).options(selectinload(Order.items))."),
        api.bash("make bench", "测量接口耗时", "GET /orders  2 条查询  86 ms\n", 4200),
        think="用 selectinload 一次取出所有商品，改完测一下。",
    )
    chat.step(say="改好了 ✅ 查询从 61 条降到 2 条，耗时从约 2.5 秒降到 **86 毫秒**。")

    chat.prompt("再给这个接口加上分页。", 140)
    chat.fail({"message": "Insufficient Balance", "code": "QUOTA", "status": 402})
    return chat


def draft_posts() -> Session:
    blog = Project("/home/dev/blog", 0, {"src/feed.js": FEED})
    chat = Session("19d07c5e-a4f2-4b68-8c13-7be92f40a6d5", 0, blog.cwd, epoch_ms("2026-11-03T19:05:26.551Z"))
    chat.start(title="Keep drafts out of the feed")
    chat.prompt("Draft posts are showing up in the RSS feed. Keep them out.", 12)
    chat.step(blog.read("src/feed.js"), think="The feed probably never looks at the draft flag.")
    chat.enqueue("Then rebuild the site.")
    chat.step(
        blog.edit("src/feed.js", "  return posts\n", "  return posts\n    .filter(post => !post.draft)\n"),
        think="Filter before slicing, or drafts would still use up some of the 20 places.",
    )
    chat.step(say="The feed now drops drafts *before* it takes the newest 20 posts.")
    chat.next_turn()
    chat.step(blog.bash("npm run build", "Build the site", "Built 42 pages and feed.xml (20 entries) in 3.1s\n", 3600))
    chat.step(say="Rebuilt: 42 pages, and 20 entries in `feed.xml`.")
    return chat


def crashed_migration() -> Session:
    shop = Project("/home/dev/shop", 4)
    chat = Session("a6c2e9b4-71f8-4e53-bd20-3f5c8a19e7d6", 4, shop.cwd, epoch_ms("2026-12-09T16:47:39.075Z"))
    chat.start(title="Add a stock column")
    chat.prompt("Add a stock column to products and migrate the development database.", 17)
    chat.step(
        shop.write("migrations/007_stock.sql", MIGRATION), think="A default of zero keeps the existing rows valid."
    )
    chat.crash(
        shop.bash("make migrate", "Apply the migration", "Applied 007_stock.sql\n", 8400),
        think="The file is in place, so apply it.",
        say="The migration is written. Applying it now.",
    )
    return chat


def never_prompted() -> Session:
    chat = Session("5d94b7a3-08ec-4c21-96f7-e1a0b3c86f52", 4, "/home/dev/blog", epoch_ms("2026-12-02T08:20:11.640Z"))
    chat.start()
    return chat


def sessions() -> Iterator[Session]:
    yield from (slow_orders(), draft_posts(), crashed_migration(), never_prompted())
