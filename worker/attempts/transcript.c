#include "worker/attempts/transcript.h"

#include <string.h>
#include <xxhash.h>

void transcript_clear(struct transcript *transcript)
{
    transcript->dropped_bytes = 0;
    transcript->dropped_hash = 0;
    transcript->size = 0;
}

static void drop_older_half(struct transcript *transcript)
{
    transcript->dropped_hash =
        XXH3_64bits_withSeed(transcript->bytes, TRANSCRIPT_KEPT_BYTES, transcript->dropped_hash);
    transcript->dropped_bytes += TRANSCRIPT_KEPT_BYTES;
    memcpy(transcript->bytes, transcript->bytes + TRANSCRIPT_KEPT_BYTES, TRANSCRIPT_KEPT_BYTES);
    transcript->size = TRANSCRIPT_KEPT_BYTES;
}

void transcript_add(struct transcript *transcript, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        if (transcript->size == sizeof(transcript->bytes)) {
            drop_older_half(transcript);
        }
        size_t piece = min_u64(size - done, sizeof(transcript->bytes) - transcript->size);
        memcpy(transcript->bytes + transcript->size, bytes + done, piece);
        transcript->size += piece;
        done += piece;
    }
}

uint64_t transcript_hash(const struct transcript *transcript)
{
    return XXH3_64bits_withSeed(transcript->bytes, transcript->size, transcript->dropped_hash);
}

uint8_t *transcript_end(struct transcript *transcript, size_t most, size_t *size)
{
    *size = min_u64(most, transcript->size);
    return transcript->bytes + (transcript->size - *size);
}
