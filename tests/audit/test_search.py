from roost.store.queries import cluster_names


def test_the_command_lines_lists_are_searched(site, empty):
    def pods(rows):
        return [row["pod"] for row in rows]

    assert pods(site.json("history", "--search", "DEFAULT/web")["moves"]) == ["web-0", "web-1"]
    assert "No recorded move matches" in site.roost("history", "--search", "web_").err
    assert site.roost("history", "--search", "a\0").status == 2

    assert len(site.json("clusters", "--search", "PRO")["clusters"]) == 1
    assert "No cluster matches" in site.roost("clusters", "--search", "p.od").err

    plan = ("plan", "--at", "2026-05-28T20:27:00Z", "--search")
    assert pods(site.json(*plan, "no-controller")["held"]) == ["bare"]
    assert pods(site.json(*plan, "shop/")["held"]) == ["db-0"]
    nothing = site.roost(*plan, "no such text").out
    assert "Only the rows that hold" in nothing and "Nothing to move" not in nothing

    empty.run(cluster_names)
    assert "No move is on record" in empty.roost("history").err
