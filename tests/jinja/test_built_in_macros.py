from dbt_assets.jinja.blocks import MACRO_BLOCKS, as_macro, blocks
from dbt_assets.jinja.environment import environment
from dbt_assets.templating.macros import BUILT_IN


def test_every_built_in_macro_is_valid_jinja():
    """They compile on first use, so a slip in a rare one would wait for a user to find it."""
    sources = [
        as_macro(block.source)
        for path in BUILT_IN.rglob("*.sql")
        for block in blocks(path.read_text("utf-8"), MACRO_BLOCKS, path.name)
    ]
    assert len(sources) > 50
    assert all(environment("text").compile(source) for source in sources)
