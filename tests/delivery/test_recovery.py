"""Lost, restored, cloned and damaged state, on either side."""

import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from strandline.errors import StrandlineError
from strandline.protocol.bodies import decode_body
from strandline.storage.saved_map import load_map
from strandline_agent.core.node import Node
from strandline_agent.reading import Reading, Skip
from strandline_agent.storage.journal import Bookmark
from support.world import MQTT, walk


def survey(world, count, seed=0, key="a"):
    world.nodes[key].add(walk(count, seed), world.now)
    world.deliver(key)


def test_a_summary_is_acknowledged_only_after_it_is_committed(world):
    node = world.start()
    world.run(5)
    node.add(walk(100), world.now)
    node.finish()
    (payload,) = node.step(world.now)
    world.coordinator.receive(node.name, payload, world.now, MQTT)
    world.coordinator.store.db.execute("PRAGMA query_only = ON")
    assert world.coordinator.commit(world.now) == []
    world.coordinator.store.db.execute("PRAGMA query_only = OFF")
    world.deliver()
    assert world.report["readings"] == 100


def test_only_small_probes_are_sent_while_the_coordinator_is_away(world):
    world.is_linked = False
    world.start().add(walk(3000), world.now)
    world.run(3600)
    assert world.bytes_sent < 400
    world.is_linked = True
    world.run(3600)
    assert world.report["readings"] == 3000


def test_nodes_resend_unasked_when_the_coordinator_loses_its_state(world, caplog):
    world.start()
    survey(world, 6000)
    world.restart_coordinator(lose_state=True)
    world.run(1000)
    assert world.report["readings"] == 6000
    assert "lost its state" in caplog.text


def test_nodes_resend_what_a_restored_coordinator_lacks(world, tmp_path):
    world.start()
    survey(world, 100)
    world.coordinator.close()
    shutil.copytree(world.folder / "base", tmp_path / "backup")
    world.start_coordinator()
    survey(world, 200, seed=1)
    world.coordinator.close()
    shutil.copytree(tmp_path / "backup", world.folder / "base", dirs_exist_ok=True)
    world.start_coordinator()
    assert world.report["readings"] == 100
    world.run(1000)
    assert world.report["readings"] == 300


def test_a_reinstalled_node_adds_to_its_old_name(world, caplog):
    world.start()
    survey(world, 100)
    world.stop()
    shutil.rmtree(world.folder / "a")
    world.start()
    survey(world, 100, seed=1)
    assert (world.report["nodes"], world.report["readings"]) == (1, 200)
    assert "named" not in caplog.text


def test_a_restored_card_counts_nothing_twice(world, tmp_path):
    world.start()
    survey(world, 100)
    world.stop()
    shutil.copytree(world.folder / "a", tmp_path / "card")
    world.start()
    survey(world, 200, seed=1)
    world.stop()
    shutil.rmtree(world.folder / "a")
    shutil.copytree(tmp_path / "card", world.folder / "a")
    world.start()
    survey(world, 400, seed=2)
    assert world.report["readings"] == len(world.sites) == 700

    world.restart_coordinator(lose_state=True)
    world.run(1000)
    assert world.report["readings"] == 500


def test_what_cloned_cards_read_after_their_cloning_counts_from_both(world):
    world.start()
    survey(world, 100)
    world.stop()
    shutil.copytree(world.folder / "a", world.folder / "clone")
    world.start().add(walk(200, 1), world.now)
    world.start("clone", name="a").add(walk(400, 2), world.now)
    world.deliver()
    assert world.report["readings"] == 700


def test_two_live_nodes_with_one_name_are_reported_on_all_sides(world, caplog):
    world.start()
    world.run(10)
    world.start("other", name="a")
    world.run(10)
    assert caplog.text.count("another live node is also named 'a'") == 2
    assert "two live nodes are named 'a'" in caplog.text
    assert "name_shared" in world.view().troubles


def test_a_second_process_is_refused_the_state_folder(world):
    world.start()
    with pytest.raises(StrandlineError, match="already in use"):
        Node(world.mission, "a", world.folder / "a", 0)


def test_a_state_folder_is_refused_to_another_name(world):
    world.start()
    world.stop()
    with pytest.raises(StrandlineError, match="belongs to node 'a'"):
        world.start("a", name="b")


@pytest.mark.parametrize("offset", [0, 1024, 20_000])
def test_a_damaged_database_is_set_aside_and_reported(world, caplog, offset):
    world.start()
    survey(world, 1000)
    world.stop()
    with (world.folder / "a" / "node.db").open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 4096)
    world.start()
    survey(world, 50, seed=1)
    assert (world.folder / "a" / "damaged-1.db").stat().st_size > 20_000
    assert "is damaged" in caplog.text
    assert "database_replaced" in world.view().troubles
    assert world.report["readings"] == 1050


def test_damage_found_while_running_loses_no_buffered_reading(world):
    node = world.start()
    survey(world, 30_000)
    node._store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    path = world.folder / "a" / "node.db"
    with path.open("r+b") as file:
        file.seek(2048)
        file.write(b"\xff" * (path.stat().st_size - 2048))
    node._store.db.execute("PRAGMA shrink_memory")
    survey(world, 50, seed=1)
    assert (world.folder / "a" / "damaged-1.db").exists()
    assert world.report["readings"] == 30_050


def test_a_database_from_a_later_release_is_refused_and_left_alone(world):
    world.start()
    world.stop()
    db = sqlite3.connect(world.folder / "a" / "node.db")
    db.execute("PRAGMA user_version = 99")
    db.close()
    with pytest.raises(StrandlineError, match="format 99"):
        world.start()
    assert not list((world.folder / "a").glob("damaged*"))


def test_a_power_cut_loses_at_most_the_sync_interval(world):
    for seconds in range(20, 27):
        node = world.start(f"n{seconds}")
        for reading in walk(seconds):
            node.add([reading], world.now)
            world.run(1, step=1)
        world.nodes.pop(node.name).abandon()
        world.start(node.name)
        world.deliver(node.name)
        assert seconds - 5 <= world.view(node.name).counters["readings"] <= seconds


def test_both_sides_say_when_their_missions_differ(world, caplog):
    node = world.start(mission=replace(world.mission, offset=5))
    node.add(walk(100), world.now)
    world.run(600)
    sides = {r.name.split(".")[0] for r in caplog.records if "missions differ" in r.message}
    assert sides == {"strandline_agent", "strandline_coordinator"}
    assert world.report["readings"] == 0
    assert world.view().troubles == ("mission_differs",)

    world.restart_coordinator(node.mission)
    world.run(3600, step=60)
    world.deliver()
    assert world.report["readings"] == 100
    assert world.view().troubles == ()


def test_history_is_summarised_again_for_a_new_threshold_and_never_twice(world):
    readings = walk(9000)
    world.start().add(readings, world.now)
    for threshold in (0, 500, 0):
        mission = replace(world.mission, threshold=threshold)
        world.restart_coordinator(mission)
        world.start(mission=mission)
        world.deliver()
        assert world.report["readings"] == 9000
        rows = [e for e in world.coordinator.store.evidence(0, 2**62) if e.threshold == threshold]
        positive = sum(decode_body(row.body)["positive"].sum() for row in rows)
        assert positive == sum(reading.value > threshold for reading in readings)
        assert load_map(world.folder / "a").fingerprint == mission.fingerprint


def test_a_boundary_of_an_earlier_mission_is_not_used(world):
    world.start()
    survey(world, 100)
    assert world.start().progress().boundary_tag
    assert not world.start(mission=replace(world.mission, threshold=9)).progress().boundary_tag
    assert load_map(world.folder / "a").encoded is None


def test_history_of_another_quantity_is_reported_as_lost(world, caplog):
    world.start()
    survey(world, 100)
    mission = replace(world.mission, value="salinity")
    world.restart_coordinator(mission)
    world.start(mission=mission)
    survey(world, 30)
    world.hear_statuses()
    assert (world.report["readings"], world.report["lost_readings"]) == (30, 100)
    assert "measured another value" in caplog.text


def test_a_new_valid_range_removes_old_readings_from_the_map(world):
    world.start().add([Reading(1.0, 0, 0, value) for value in (3, 42949672.9, 4)], world.now)
    mission = replace(world.mission, valid_range=(0.1, 100))
    world.restart_coordinator(mission)
    world.start(mission=mission)
    world.deliver()
    world.hear_statuses()
    assert (world.report["readings"], world.report["skipped"]) == (2, {"out_of_range": 1})


def test_every_unusable_reading_is_counted_under_its_reason(make_world):
    world = make_world(policy="all", valid_range=(0.1, 100), offset=-2)
    values = [0, 42949672.9, float("nan"), 1.5, 2.5]
    items = [Reading(1.0, 0, 0, value) for value in values]
    world.start().add([*items, Reading(1.0, 9999, 0, 5), Skip("stale_fix")], world.now)
    world.deliver()
    world.hear_statuses()
    assert world.report["skipped"] == {
        "missing_value": 1,
        "out_of_range": 2,
        "outside_area": 1,
        "stale_fix": 1,
    }
    assert world.sites["positive"].tolist() == [0, 1]


def read_log(world, readings, key="log"):
    """As a file source does: from where the bookmark says, a batch at a time."""
    node = world.nodes["a"]
    start = node.bookmarks()[key].items if key in node.bookmarks() else 0
    for at in range(start, len(readings), 1024):
        batch = readings[at : at + 1024]
        node.add(batch, world.now, bookmark=Bookmark(key, at + len(batch), 0))
        world.run(5)


@pytest.mark.parametrize("policy", ["profile", "tally"])
@pytest.mark.parametrize("fate", ["halved", "emptied", "deleted"])
def test_a_log_counts_once_however_the_node_lost_its_memory(make_world, caplog, policy, fate):
    world, log = make_world(policy=policy), walk(5000)
    world.start()
    read_log(world, log[:4000])
    world.deliver()
    world.stop()
    path = world.folder / "a" / "node.db"
    if fate == "deleted":
        shutil.rmtree(path.parent)
    else:
        os.truncate(path, path.stat().st_size // 2 * (fate == "halved"))
    world.start()
    read_log(world, log)
    world.deliver()
    assert world.report["readings"] == 5000
    assert ("is damaged" in caplog.text) == (fate != "deleted")


@pytest.mark.parametrize("policy", ["profile", "tally"])
def test_readings_that_were_in_no_summary_when_the_card_was_copied_count_once(make_world, policy):
    world = make_world(policy=policy)
    world.is_linked = False
    world.start().add(walk(700), world.now)
    world.stop()
    shutil.copytree(world.folder / "a", world.folder / "card")
    world.is_linked = True
    world.start()
    survey(world, 200, seed=1)
    world.stop()
    shutil.rmtree(world.folder / "a")
    shutil.copytree(world.folder / "card", world.folder / "a")
    world.start()
    survey(world, 50, seed=2)
    assert world.report["readings"] == 950


def test_two_inputs_that_only_begin_alike_both_count(world):
    first = walk(1)
    for seed in (1, 2):
        world.start().add(first + walk(99, seed), world.now)
        world.deliver()
    assert world.report["readings"] == 200


def test_a_restored_coordinator_gets_back_what_ended_incarnations_sent(world, tmp_path):
    for seed in range(6):
        if seed == 3:
            world.coordinator.close()
            shutil.copytree(world.folder / "base", tmp_path / "backup")
            world.start_coordinator()
        world.start()
        survey(world, 100, seed)
    world.stop()
    world.coordinator.close()
    shutil.copytree(tmp_path / "backup", world.folder / "base", dirs_exist_ok=True)
    world.start_coordinator()
    world.start()
    world.deliver()
    assert world.report["readings"] == len(world.sites) == 600


def test_a_restarted_coordinator_costs_a_node_a_few_polls_however_long_its_history(world):
    for seed in range(20):
        world.start()
        survey(world, 10, seed)
    world.restart_coordinator()
    frames = len(world.sent)
    world.start()
    world.deliver()
    assert len(world.sent) - frames <= 6


def test_a_state_with_a_key_from_a_later_release_is_refused_and_left_alone(world):
    world.is_linked = False
    world.start().add(walk(900), world.now)
    world.stop()
    path = world.folder / "a" / "node.db"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE state SET value = json_set(value, '$.novelty', 1)")
    before = path.read_bytes()
    with pytest.raises(StrandlineError, match="newer release: it holds 'novelty'"):
        world.start()
    assert path.read_bytes() == before
    assert not list(path.parent.glob("damaged*"))
