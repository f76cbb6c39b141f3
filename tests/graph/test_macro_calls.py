from dbt_assets.graph.macro_calls import calls_in


def test_calls_are_found_in_tags_only_with_what_stands_before_them():
    text = """coalesce(a) {# {{ gone() }} #} {{ one (pkg.two(x | trim(), rows[0].get(1))) }}
        {% do adapter.dispatch( macro_name = 'three')((1)) %}"""
    assert calls_in(text) == [
        ("", "one", ""),
        ("", "pkg.two", ""),
        ("|", "trim", ""),
        (".", "get", ""),
        ("", "adapter.dispatch", "three"),
    ]
    assert calls_in(text, in_comments=True)[0] == ("", "gone", "")
