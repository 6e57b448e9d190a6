"""Creating, reading, changing and deleting spaces."""

from pydantic import BaseModel

from memspace_core.access.caller import Caller
from memspace_core.config import IntegrationType
from memspace_core.jobs.dispatch import wake
from memspace_core.jobs.job import new_job
from memspace_core.services import Services
from memspace_core.shapes import Page, paginate, read_token
from memspace_core.spaces.lookup import no_such_space, space_for
from memspace_core.spaces.space import (
    Counts,
    NewSpace,
    Space,
    SpaceChanges,
    SpaceView,
    collection_name,
    new_space_id,
)
from memspace_core.times import now


class IntegrationView(BaseModel):
    account_id: str
    integration_type: IntegrationType
    embedding_model: str
    dimensions: int
    chat_model: str | None
    default: bool


def list_integrations(services: Services) -> Page[IntegrationView]:
    return Page(
        items=[
            IntegrationView(**each.model_dump(), default=index == 0)
            for index, each in enumerate(services.providers.integrations)
        ]
    )


def create_space(
    services: Services, caller: Caller, new: NewSpace, idempotency_key: str | None
) -> SpaceView:
    integration = services.providers.find(new.integration_type, new.account_id)
    space_id = services.tenants.id_for(caller.tenant, idempotency_key, new, new_space_id(new.name))
    if services.spaces.get_even_deleted(space_id) is None:
        services.spaces.add(
            Space(
                memory_space_id=space_id,
                tenant=caller.tenant,
                name=new.name,
                description=new.description,
                integration_type=integration.integration_type,
                account_id=integration.account_id,
                collection_name=collection_name(
                    integration.integration_type, caller.tenant, space_id
                ),
                embedding_model=integration.embedding_model,
                dimensions=integration.dimensions,
                mask_credentials=new.mask_credentials,
                created_at=now(),
                updated_at=now(),
            )
        )
    return get_space(services, caller, space_id)


def get_space(services: Services, caller: Caller, space_id: str) -> SpaceView:
    return _view(services, space_for(services, caller, space_id))


def list_spaces(
    services: Services, caller: Caller, limit: int, next_token: str | None
) -> Page[SpaceView]:
    items, token = paginate(
        services.spaces.page(caller.tenant, read_token(next_token, 2), limit),
        limit,
        lambda space: _view(services, space),
        lambda space: [space.created_at.isoformat(), space.memory_space_id],
    )
    return Page(items=items, next_token=token)


def change_space(
    services: Services, caller: Caller, space_id: str, changes: SpaceChanges
) -> SpaceView:
    before = space_for(services, caller, space_id)
    remask = changes.mask_credentials not in (None, before.mask_credentials)
    resync = new_job("resync_space", space_id) if remask else None

    def writes() -> Space:
        fields = {**changes.model_dump(exclude_none=True), "updated_at": now()}
        space = services.spaces.change(space_id, fields)
        if space is None:
            raise no_such_space(space_id)
        if resync:
            services.jobs.add(resync)
        return space

    space = services.transact(writes)
    if resync:
        wake(services, resync)
    return _view(services, space)


def delete_space(services: Services, caller: Caller, space_id: str) -> None:
    """It is gone at once for every caller. A job removes what it held."""
    space_for(services, caller, space_id)
    job = new_job("delete_space", space_id)

    def writes() -> None:
        if not services.spaces.bury(space_id):
            raise no_such_space(space_id)
        services.jobs.add(job)

    services.transact(writes)
    wake(services, job)


def _view(services: Services, space: Space) -> SpaceView:
    counts = Counts(artifacts=services.artifacts.count_by_status(space.memory_space_id))
    return SpaceView(**space.model_dump(), counts=counts)
