/* Describes the boards to the broker, which does not link the simulator. */
#pragma once

/* The template's first message. */
void catalogue_send(void);
