"""Deleting a flow run's events, for which Prefect's API has no call. This runs inside our own server."""

from uuid import UUID

from prefect.server.database import provide_database_interface
from sqlalchemy import delete, select


async def drop_events_of(flow_run: UUID) -> None:
    """If it has been deleted. They take up more room than it did, and would stay for seven days."""
    db = provide_database_interface()
    naming_it = select(db.EventResource.event_id).where(db.EventResource.resource_id == f"prefect.flow-run.{flow_run}")
    async with db.session_context(begin_transaction=True, with_for_update=True) as session:
        if await session.scalar(select(db.FlowRun.id).where(db.FlowRun.id == flow_run)):
            return
        await session.execute(delete(db.Event).where(db.Event.id.in_(naming_it)))
        await session.execute(delete(db.EventResource).where(db.EventResource.event_id.in_(naming_it)))
