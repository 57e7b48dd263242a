#include "attachments.h"

#define HALF_SIZE (16 * MIB)

static void half_deinit(struct attachment_half *half)
{
	u64_map_deinit(&half->places);
	vec_deinit(&half->bytes);
}

void attachments_deinit(struct attachments *attachments)
{
	half_deinit(&attachments->newer);
	half_deinit(&attachments->older);
}

static struct cursor next_attachment(struct cursor *in, u64 *key)
{
	struct attachment_header header;

	cursor_copy(in, &header, sizeof(header));
	*key = header.key;
	return cursor_split(in, header.size);
}

static struct cursor half_find(const struct attachment_half *half, u64 key)
{
	const struct u64_map_slot *slot = u64_map_find(&half->places, key);
	struct cursor in = cursor_make(half->bytes.data, half->bytes.len);

	cursor_bytes(&in, slot ? slot->value : UINT64_MAX);
	return next_attachment(&in, &key);
}

static void half_add(struct attachment_half *half, u64 key, struct cursor pieces)
{
	struct attachment_header header = { key, pieces.left };

	if (u64_map_find(&half->places, key))
		return;
	u64_map_insert(&half->places, key)->value = half->bytes.len;
	vec_append(&half->bytes, &header, sizeof(header));
	vec_append(&half->bytes, pieces.at, pieces.left);
}

struct cursor attachments_find(struct attachments *attachments, u64 key)
{
	struct cursor pieces = half_find(&attachments->newer, key);

	if (!pieces.failed)
		return pieces;
	pieces = half_find(&attachments->older, key);
	if (pieces.failed)
		attachments->has_missed = true;
	else
		half_add(&attachments->newer, key, pieces);
	return pieces;
}

void attachments_add(struct attachments *attachments, u64 key, struct cursor pieces)
{
	if (attachments->newer.bytes.len > HALF_SIZE) {
		half_deinit(&attachments->older);
		SWAP(attachments->older, attachments->newer);
	}
	half_add(&attachments->newer, key, pieces);
}

void attachments_add_all(struct attachments *attachments, struct cursor message)
{
	while (message.left) {
		u64 key;
		struct cursor pieces = next_attachment(&message, &key);

		if (!pieces.failed)
			attachments_add(attachments, key, pieces);
	}
}

struct cursor attachment_next_piece(struct cursor *pieces, u32 *value)
{
	struct attachment_piece piece;
	struct cursor bytes;

	cursor_copy(pieces, &piece, sizeof(piece));
	*value = piece.value;
	bytes = cursor_split(pieces, piece.size);
	cursor_bytes(pieces, -(u64)piece.size % sizeof(u64));
	return bytes;
}
