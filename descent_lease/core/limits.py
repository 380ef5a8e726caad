"""Every limit, with its unit and its reason. docs/limits.md says what happens past each."""

from typing import Final

# Time

# Ticks a second: smooth once interpolated, and a third of the cost of a 60 Hz display.
TICK_HZ: Final = 20
# Ticks that a grant or renewal lasts: long enough to ride out a stall on a bad link.
LEASE_TICKS: Final = 40
# The deadline of a move under review: the largest integer that JavaScript holds exactly.
NEVER_TICK: Final = 2**53 - 1
# Each load of a room counts from its epoch times this, so ticks never go backwards and none
# need storing. It lasts 155 days, then the room reloads; 2^25 loads fit under NEVER_TICK.
TICKS_PER_EPOCH: Final = 2**28

# Space, in raw units

SQUARE: Final = 1024
# 16,384 squares each way. Keeps the sight kernel's cross products within 64 bits.
MAX_COORDINATE: Final = 2**24
# How far past a token's edge a player can work a door: the next square, diagonals included.
DOOR_REACH: Final = SQUARE + SQUARE // 4

# The side of a cell of explored ground: fine enough to follow a wall, and under the quarter of a
# square by which the picture may overlap it. A scene with more cells than the most has larger ones.
GROUND_CELL: Final = SQUARE // 8
MAX_GROUND_CELLS: Final = 4096 * 4096
# Places along one move from which its walker looks around: every half square of a long dash.
MAX_LOOKS_A_MOVE: Final = 128
# Corners of an area that a GM reveals or covers: an outline drawn by hand.
MAX_AREA_POINTS: Final = 2048
# Requests for one room's map or tiles that may wait their turn: a screenful for a large audience.
MAX_MAP_JOBS: Final = 2048

# A room

ROOM_ID_PATTERN: Final = r"^[a-z0-9][a-z0-9_-]{0,63}$"
# A streamed game with an audience. Visibility keeps one bit an entity for each.
MAX_CONNECTIONS: Final = 512
# Of those, the ones that players cannot take, so that they cannot lock the GM out.
GM_CONNECTIONS: Final = 32
# Half of the room, so that one viewer cannot lock the others out.
MAX_VIEWER_CONNECTIONS: Final = 256
# A mass battle has hundreds; every join sends all that are in sight.
MAX_ENTITIES: Final = 10_000
# Walls in one scene: twenty times the largest maps in common use.
MAX_WALLS: Final = 100_000
# Scenes in a room: every map of a long published campaign.
MAX_SCENES: Final = 256
# Walls in all of a room's scenes: seven times that many maps of the usual 200 walls.
MAX_ROOM_WALLS: Final = 400_000
# Entities whose turn it can be at once, or that are sent to a scene together: one whole side.
MAX_PARTY: Final = 1000
# Cells around a spot that are searched for free ground when a party is sent there.
MAX_LANDING_CELLS: Final = 2048
# Characters in a GM's message to a holder: a few sentences.
MAX_MESSAGE_LENGTH: Final = 1024
# Changes in one batch: an area effect on a whole army.
MAX_BATCH_CHANGES: Final = 1000
# Seconds for which an approval with no id may still be meant for a move that was withdrawn, and how
# many such moves of one entity are told apart. With more, every approval of it needs the id.
RULING_SECONDS: Final = 3600
MAX_UNRULED_MOVES: Final = 256
# Characters in the name of a room, entity or viewer: a label, not a description.
MAX_NAME_LENGTH: Final = 256
# Fixed lights in a scene: several times what the most brightly lit published maps have.
MAX_LIGHTS: Final = 4096
# Viewers in an entity's `owners`, `observers` or `visible_to`: a whole party, many times over.
MAX_OWNERS: Final = 256
# Bytes of JSON in an entity's `data`, `owner_data` or `gm_data`.
# Each is sent again each time the entity changes hands.
MAX_DATA_BYTES: Final = 4096
# Levels of nesting in `data`: far below where any JSON parser gives up.
MAX_DATA_DEPTH: Final = 32
# API changes waiting their turn in one room: more than a bulk edit has in flight.
MAX_QUEUED_CHANGES: Final = 1024
# The fewest events between checkpoints, which bounds what a load replays. A room with more
# walls and entities than this waits for as many events, so a move costs the same in any room.
CHECKPOINT_EVENTS: Final = 1000

# A connection

# The largest selection that can be dragged at once.
MAX_LEASES: Final = 256
# Positions kept of one drag, and raw units walked along the axes: three minutes at one position
# and one square a tick. They bound the cost of checking it. Later positions replace the last.
MAX_TRAIL_POINTS: Final = 4096
MAX_TRAIL_LENGTH: Final = 4096 * SQUARE
# Bytes in a message: five times a position update for a full selection.
MAX_MESSAGE_BYTES: Final = 32 * 1024
# WebSocket frames a second. A full selection needs about 300: renewals, and 20 updates.
MESSAGE_RATE: Final = 1000
# Frames above that rate in one go: a full selection taken and dropped, or a link catching up.
MESSAGE_BURST: Final = 4000
# Units of traffic a second, and in one go, from all of one viewer's connections to a room: one
# connection sending 500 full selections a second, or 256 that are all dragging. A frame is one
# unit, and one more for each TRAFFIC_UNIT_BYTES. Pings, pongs and fragments cost more to parse.
VIEWER_TRAFFIC_RATE: Final = 8000
VIEWER_TRAFFIC_BURST: Final = 8000
TRAFFIC_UNIT_BYTES: Final = 512
ODD_FRAME_UNITS: Final = 4
# Frames read from one connection before the others get a turn.
FRAMES_PER_TURN: Final = 8
# One viewer's commands and rows waiting behind moves that are being saved: sixteen for each of
# a full selection. Every save looks at those behind it, so this bounds that work too.
MAX_WAITING_MESSAGES: Final = 4096
# Bytes unsent before a client counts as not reading, on top of two snapshots of its room.
MAX_UNSENT_BYTES: Final = 1024 * 1024
# Bytes of kernel send buffer: without a cap, megabytes pile up there unseen.
SOCKET_SEND_BYTES: Final = 128 * 1024
# Seconds between pings: well inside the 60 after which proxies drop a quiet socket.
PING_SECONDS: Final = 15
# Seconds that a client has to answer a ping or a close.
PONG_SECONDS: Final = 15
CLOSE_SECONDS: Final = 10

# HTTP

# Seconds and bytes for a request's line and headers, which arrive before any token is checked.
HEADER_SECONDS: Final = 10
MAX_HEADER_BYTES: Final = 64 * 1024
# Header lines in a request. A browser behind two proxies sends about thirty.
MAX_HEADERS: Final = 128
# Sockets that have shown no good token: a full node's clients, all reconnecting at once.
MAX_UNAUTHENTICATED_SOCKETS: Final = 8192
# Those of them that hold more than LONG_HEADER_BYTES of headers, or an answer that they have not
# read.
MAX_COSTLY_SOCKETS: Final = 1024
LONG_HEADER_BYTES: Final = 8 * 1024
# API calls under way in one room for one player, and for its GMs together, or admins together.
MAX_PLAYER_CALLS: Final = 512
MAX_GM_CALLS: Final = 2048
# Those of them that may be sending a large answer, or loading a scene or file. The rest wait.
MAX_DOWNLOADS: Final = 16
MAX_UPLOADS: Final = 4
# Requests sent ahead of their answers on one socket. Browsers and HTTP libraries send none.
MAX_PIPELINED: Final = 16
# A player's joins and API calls a second, and in one go. Each join costs a snapshot and each
# door a write, so one player must not be able to crowd out the rest of the room.
PLAYER_CALL_RATE: Final = 20
PLAYER_CALL_BURST: Final = 600
# A player's tiles, which are counted apart from their calls: a large screenful after each of four
# drops a second.
PLAYER_TILE_RATE: Final = 200
PLAYER_TILE_BURST: Final = 2000
# Seconds of silence in the middle of a request's body, or of reading an answer.
BODY_SECONDS: Final = 30
# Bytes in a body that holds one entity, wall or setting.
MAX_SMALL_BODY_BYTES: Final = 64 * 1024
# Bytes in a batch: the most changes, each with an entity that has the most data.
MAX_BATCH_BYTES: Final = 16 * 1024 * 1024
# Seconds for which the answer to a request with an Idempotency-Key is kept.
RECEIPT_SECONDS: Final = 24 * 3600
# Bytes in a room document or a list of walls: a room at every limit, indented.
MAX_DOCUMENT_BYTES: Final = 96 * 1024 * 1024
# Bytes in a map file or picture. Exports with a large embedded picture reach 125 MB.
MAX_FILE_BYTES: Final = 256 * 1024 * 1024
# Pixels in a picture: 16,384 each way, which is the most that a WebP holds, or 117 squares each
# way at 140 pixels a square. It bounds the time and memory that decoding takes.
MAX_PICTURE_PIXELS: Final = 2**28
# Pixels each way in a player's whole picture of a secret map: the most that every phone can draw.
MAX_MASKED_PICTURE_SIDE: Final = 4096
# Bytes of cut pictures on a node's disk, at four a pixel: a hundred maps of the usual size.
MAX_TILE_CACHE_BYTES: Final = 8 * 1024 * 1024 * 1024
# Bytes of disk that cut pictures leave free, so that they never take what the store needs.
SPARE_DISK_BYTES: Final = 128 * 1024 * 1024
# Lines in a Foundry pack, each of which is parsed alone: a full room's scenes, edited 250 times.
MAX_PACK_LINES: Final = 64_000
# Commas, colons and opening brackets in any JSON, each of which costs memory to parse: three
# times what a Foundry scene with the most walls has.
MAX_JSON_MARKS: Final = 16_000_000
# Events or rooms in one page.
MAX_PAGE: Final = 1000
# Seconds that a long poll may wait: under the usual proxy timeout of 60.
MAX_WAIT_SECONDS: Final = 55
# Seconds that a host's clock may run ahead of ours before its tokens are refused.
CLOCK_SKEW_SECONDS: Final = 30
# Seconds that an empty room stays loaded, so that a page reload or a run of API calls is cheap.
UNLOAD_SECONDS: Final = 10
# Seconds that a closing room waits for its last writes: inside a container's usual 10 to stop.
DRAIN_SECONDS: Final = 5

# The limits above are chosen together, and these relations between them must hold.

# A position update for a full selection, at 24 bytes an entity, fits in a message.
assert 24 * MAX_LEASES < MAX_MESSAGE_BYTES
# A full selection can be taken and dropped within one burst.
assert 2 * MAX_LEASES <= MESSAGE_BURST <= VIEWER_TRAFFIC_BURST
# One viewer cannot take every place that is open to players.
assert MAX_VIEWER_CONNECTIONS < MAX_CONNECTIONS - GM_CONNECTIONS
# The sight kernel's cross products fit in 64 bits.
assert 2 * (2 * MAX_COORDINATE) ** 2 < 2**63
# A room may hold a scene, and a batch may hold entities, that are at their own limits.
assert MAX_WALLS <= MAX_ROOM_WALLS
assert MAX_BATCH_CHANGES * 3 * MAX_DATA_BYTES < MAX_BATCH_BYTES
# The largest picture can be cut, at under six bytes a pixel whatever its shape.
assert 6 * MAX_PICTURE_PIXELS < MAX_TILE_CACHE_BYTES
# A turn that lists the most entities, at 40 bytes an id, fits in a small body.
assert 40 * MAX_PARTY < MAX_SMALL_BODY_BYTES
