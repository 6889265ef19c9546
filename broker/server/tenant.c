#include "broker/server/tenant.h"

#include <assert.h>
#include <stdlib.h>

#include "broker/server/broker.h"
#include "broker/server/session.h"
#include "broker/server/snapshot.h"

struct tenant *tenant_create(struct broker *broker)
{
    struct tenant *tenant = calloc(1, sizeof(*tenant));
    if (tenant == NULL) {
        return NULL;
    }
    tenant->broker = broker;
    template_init(&tenant->tmpl, broker);
    share_init(&tenant->share, &broker->scheduler);
    registry_init(&tenant->sessions);
    registry_init(&tenant->images);
    registry_init(&tenant->snapshots);
    return tenant;
}

void tenant_close_sessions(struct tenant *tenant, const struct failure *failure)
{
    while (tenant->sessions.count > 0) {
        session_close(registry_first(&tenant->sessions), failure);
    }
}

void tenant_destroy(struct tenant *tenant)
{
    while (tenant->snapshots.count > 0) {
        snapshot_delete(tenant, registry_first(&tenant->snapshots));
    }
    while (tenant->images.count > 0) {
        image_delete(registry_first(&tenant->images));
    }
    assert(tenant->session_count == 0 && tenant->stored_bytes == 0);
    template_stop(&tenant->tmpl, "its tenant has gone");
    free(tenant);
}
