from unittest.mock import AsyncMock, Mock

import pytest

from laneherd.deployments.catalog import Catalog

pytestmark = pytest.mark.anyio


async def test_a_schedule_that_prefect_refuses_is_a_notice_and_holds_up_no_other(herd):
    async def deploy(odd):
        crons = {"odd": odd, "sound": "0 9 */2 * 1"}
        herd.project.configure(notify=[{"name": n, "url": "json://127.0.0.1:1", "digest": c} for n, c in crons.items()])
        await herd.up()
        await Catalog(herd.services, client := AsyncMock()).deploy_declared()
        return {call.args[1]: call.kwargs["schedules"] for call in client.create_deployment.call_args_list}

    made = await deploy("0 9 * * 5L")
    assert (made["garden.odd"], made["garden.sound"][0].schedule.day_or) == ([], False)
    assert [notice.text.partition(": ")[2] for notice in herd.inbox] == ['Prefect cannot schedule "0 9 * * 5L"']
    await deploy("0 9 * * 5")
    assert herd.inbox == []


@pytest.mark.parametrize(("is_shared", "deleted"), [(False, ["ours", "unknown"]), (True, ["ours"])])
async def test_on_a_shared_server_another_journal_s_deployments_stay(herd, monkeypatch, is_shared, deleted):
    await herd.up()
    client, projects = AsyncMock(), {"ours": herd.record.id, "unknown": "theirs"}
    client.read_deployments.return_value = [Mock(id=id, parameters={"project": of}) for id, of in projects.items()]
    monkeypatch.setattr(type(herd.journal), "is_shared", is_shared)
    await Catalog(herd.services, client).deploy_declared()
    assert [call.args[0] for call in client.delete_deployment.call_args_list] == deleted
