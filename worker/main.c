/* mcufarm-worker: the broker executes it as a template, which forks a worker for each session. */
#include "worker/catalogue.h"
#include "worker/serve.h"
#include "worker/template.h"

int main(void)
{
    return template_main(catalogue_send, serve_session);
}
