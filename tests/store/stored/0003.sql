BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE audit (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	site INTEGER,
	time DOUBLE NOT NULL,
	action TEXT NOT NULL,
	actor TEXT NOT NULL,
	details JSON NOT NULL,
	"key" BIGINT,
	address TEXT,
	device TEXT,
	CONSTRAINT fk_audit_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "audit" VALUES(1,1,1700000100.0,'add_key','the command line','{}',NULL,NULL,NULL);
CREATE TABLE changes (
	id INTEGER NOT NULL,
	site INTEGER NOT NULL,
	device INTEGER NOT NULL,
	time DOUBLE NOT NULL,
	status TEXT NOT NULL,
	room INTEGER,
	floor INTEGER,
	building TEXT,
	CONSTRAINT pk_changes PRIMARY KEY (id),
	CONSTRAINT fk_changes_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE,
	CONSTRAINT fk_changes_device FOREIGN KEY(device) REFERENCES devices (id) ON DELETE CASCADE
);
INSERT INTO "changes" VALUES(1,1,1,1700000000.0,'unlearned',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(2,1,2,1700000050.0,'located',2,0,'A');
CREATE TABLE detections (
	site INTEGER NOT NULL,
	sensor TEXT NOT NULL,
	time DOUBLE NOT NULL,
	"on" BOOLEAN NOT NULL,
	CONSTRAINT pk_detections PRIMARY KEY (site, sensor, time),
	CONSTRAINT fk_detections_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
CREATE TABLE devices (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	site INTEGER NOT NULL,
	name TEXT NOT NULL,
	state TEXT NOT NULL,
	track BLOB,
	pedometer BLOB,
	paces BLOB,
	CONSTRAINT uq_devices_site_name UNIQUE (site, name),
	CONSTRAINT fk_devices_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "devices" VALUES(1,1,'laptop','{"name":"laptop","title":null,"group":null,"enrolled":false,"tag":null,"person":null,"thing":false,"motion":null,"status":"unlearned","fix":null,"time":1700000020.0,"seen":1700000020.0,"by_receivers":false,"clock":{"behind":0.0},"heard":2,"digest":-7956663927471678160,"since":1700000000.0,"first_seen":1700000020.0,"scans":5,"gaps":[1.0,9.0,1.0,9.0],"away_at":1700000140.0,"visits":[],"learning":null,"sessions":[{"id":1,"name":"(''Küche'', 0, ''A'')","time":1700000001.0,"content":3117186211136178463},{"id":2,"name":"(''007'', None, None)","time":1700000011.0,"content":6494111651511025261},{"id":3,"name":"(''mistake'', None, None)","time":1700000020.0,"content":-7440025027310667282}],"model":null}',NULL,NULL,NULL);
INSERT INTO "devices" VALUES(2,1,'phone','{"name":"phone","title":null,"group":null,"enrolled":false,"tag":null,"person":"owner","thing":false,"motion":null,"status":"located","fix":{"known":true,"room":"2","probability":0.978168027646274,"x":3.0,"y":1.0,"floor":0,"building":"A","radius":3.0,"rooms":[["2",0.978168027646274],["1",0.02183197235372603]],"latitude":null,"longitude":null},"time":1700000050.0,"seen":1700000050.0,"by_receivers":false,"clock":{"behind":0.0},"heard":2,"digest":2363522172307624564,"since":1700000050.0,"first_seen":1700000050.0,"scans":1,"gaps":[],"away_at":1700000170.0,"visits":[],"learning":null,"sessions":[],"model":"4d84ca9b979bd61aa33edb39"}',X'0000804CFC54D9410000804CFC54D9410000804CFC54D9418455186FADBB21C000000060CED3EF3F0000804CFC54D94100000000000000000000000000000840000000000000F03F00000000000000000000000000000000000000000000F03F0000000000000000000000000000E03FDAD3A6EE7ACE123DE8F360C2FC1451BF09AB30DE5A771BC00000000001000000',NULL,NULL);
INSERT INTO "devices" VALUES(3,1,'tag','{"name":"tag","title":"Keys","group":"1","enrolled":true,"tag":null,"person":null,"thing":false,"motion":null,"status":"waiting","fix":null,"time":null,"seen":null,"by_receivers":false,"clock":{"behind":0.0},"heard":0,"digest":0,"since":null,"first_seen":null,"scans":0,"gaps":[],"away_at":null,"visits":[],"learning":{"label":{"room":"1","x":null,"y":null,"floor":null,"building":null},"target":20,"started":1700000060.0,"until":1700000960.0,"count":0,"state":"running","session":null,"earliest":0.0,"pauses":false,"heard":null,"advanced":null},"sessions":[],"model":null}',NULL,NULL,NULL);
CREATE TABLE edits (
	site INTEGER NOT NULL,
	version BIGINT NOT NULL,
	time DOUBLE NOT NULL,
	summary TEXT NOT NULL,
	scans INTEGER NOT NULL,
	floor INTEGER,
	building TEXT,
	undo TEXT NOT NULL, request TEXT,
	CONSTRAINT pk_edits PRIMARY KEY (site, version),
	CONSTRAINT fk_edits_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
CREATE TABLE emitters (
	site INTEGER NOT NULL,
	id TEXT NOT NULL,
	title TEXT,
	replaces TEXT,
	area TEXT, moved DOUBLE,
	CONSTRAINT pk_emitters PRIMARY KEY (site, id),
	CONSTRAINT fk_emitters_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "emitters" VALUES(1,'beacon','Shelf',NULL,NULL,NULL);
CREATE TABLE event_counts (
	site INTEGER NOT NULL,
	last BIGINT NOT NULL,
	CONSTRAINT pk_event_counts PRIMARY KEY (site),
	CONSTRAINT fk_event_counts_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "event_counts" VALUES(1,1);
CREATE TABLE events (
	site INTEGER NOT NULL,
	id BIGINT NOT NULL,
	type TEXT NOT NULL,
	time DOUBLE NOT NULL,
	device INTEGER,
	"group" INTEGER,
	room INTEGER,
	zone TEXT,
	seconds DOUBLE,
	"limit" TEXT,
	receiver TEXT,
	count INTEGER,
	volts DOUBLE,
	CONSTRAINT pk_events PRIMARY KEY (site, id),
	CONSTRAINT fk_events_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE,
	CONSTRAINT fk_events_device FOREIGN KEY(device) REFERENCES devices (id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES(1,1,'enter',1700000050.0,2,NULL,2,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE experience_parts (
	site INTEGER NOT NULL,
	part INTEGER NOT NULL,
	data BLOB NOT NULL,
	CONSTRAINT pk_experience_parts PRIMARY KEY (site, part),
	CONSTRAINT fk_experience_parts_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
CREATE TABLE experiences (
	site INTEGER NOT NULL,
	through DOUBLE NOT NULL,
	summary JSON NOT NULL,
	rooms JSON NOT NULL, version BIGINT DEFAULT '0' NOT NULL,
	CONSTRAINT pk_experiences PRIMARY KEY (site),
	CONSTRAINT fk_experiences_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
CREATE TABLE facts (
	name TEXT NOT NULL,
	value TEXT NOT NULL,
	CONSTRAINT pk_facts PRIMARY KEY (name)
);
CREATE TABLE gaps (
	id INTEGER NOT NULL,
	site INTEGER NOT NULL,
	device INTEGER NOT NULL,
	start DOUBLE NOT NULL,
	"end" DOUBLE NOT NULL,
	CONSTRAINT pk_gaps PRIMARY KEY (id),
	CONSTRAINT fk_gaps_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE,
	CONSTRAINT fk_gaps_device FOREIGN KEY(device) REFERENCES devices (id) ON DELETE CASCADE
);
CREATE TABLE groups (
	id INTEGER NOT NULL,
	site INTEGER NOT NULL,
	name TEXT NOT NULL,
	"key" TEXT NOT NULL,
	merged BOOLEAN NOT NULL,
	CONSTRAINT pk_groups PRIMARY KEY (id),
	CONSTRAINT fk_groups_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "groups" VALUES(1,1,'keys','keys',0);
CREATE TABLE irks (
	site INTEGER NOT NULL,
	device INTEGER NOT NULL,
	irk TEXT NOT NULL,
	CONSTRAINT pk_irks PRIMARY KEY (device),
	CONSTRAINT fk_irks_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE,
	CONSTRAINT fk_irks_device FOREIGN KEY(device) REFERENCES devices (id) ON DELETE CASCADE
);
INSERT INTO "irks" VALUES(1,3,'00000000000000000000000000000000');
CREATE TABLE keys (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	site INTEGER,
	digest TEXT NOT NULL,
	name TEXT NOT NULL,
	rights JSON NOT NULL,
	adopted BOOLEAN NOT NULL,
	created DOUBLE NOT NULL,
	device TEXT,
	expires DOUBLE, used DOUBLE, person TEXT, grants JSON,
	CONSTRAINT fk_keys_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE,
	CONSTRAINT uq_keys_digest UNIQUE (digest)
);
INSERT INTO "keys" VALUES(1,1,'45dbcdce651374eaa681bf4daf510433c89770c5d1a0ef7fefe2436659689b8e','old phone','["scan","read"]',1,1700000100.0,'phone',NULL,NULL,NULL,NULL);
CREATE TABLE models (
	site INTEGER NOT NULL,
	id TEXT NOT NULL,
	fitted DOUBLE NOT NULL,
	data BLOB NOT NULL, version BIGINT DEFAULT '0' NOT NULL, rooms JSON DEFAULT '{}' NOT NULL,
	CONSTRAINT pk_models PRIMARY KEY (site),
	CONSTRAINT fk_models_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "models" VALUES(1,'4d84ca9b979bd61aa33edb39',1700000100.0,X'756E7265616461626C65',0,'{"007":1,"Küche":2,"mistake":3,"Kitchen":2}');
CREATE TABLE paces (
	id INTEGER NOT NULL,
	device INTEGER NOT NULL,
	time DOUBLE NOT NULL,
	packed BLOB NOT NULL,
	CONSTRAINT pk_paces PRIMARY KEY (id),
	CONSTRAINT fk_paces_device FOREIGN KEY(device) REFERENCES devices (id) ON DELETE CASCADE
);
CREATE TABLE plans (
	site INTEGER NOT NULL,
	name TEXT NOT NULL,
	media_type TEXT NOT NULL,
	width INTEGER NOT NULL,
	height INTEGER NOT NULL,
	data BLOB NOT NULL,
	CONSTRAINT pk_plans PRIMARY KEY (site, name),
	CONSTRAINT fk_plans_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "plans" VALUES(1,'plan','image/png',4,2,X'89504E470D0A1A0A0000000D494844520000000400000002010000000057D340CE0000000C49444154789C63606060000000040001F61738550000000049454E44AE426082');
CREATE TABLE rooms (
	id INTEGER NOT NULL,
	site INTEGER NOT NULL,
	name TEXT NOT NULL,
	"key" TEXT NOT NULL,
	merged BOOLEAN NOT NULL,
	CONSTRAINT pk_rooms PRIMARY KEY (id),
	CONSTRAINT fk_rooms_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "rooms" VALUES(1,1,'007','007',0);
INSERT INTO "rooms" VALUES(2,1,'Küche','Küche',0);
INSERT INTO "rooms" VALUES(3,1,'mistake','mistake',0);
CREATE TABLE scans (
	id INTEGER NOT NULL,
	time DOUBLE NOT NULL,
	received DOUBLE NOT NULL,
	digest BIGINT NOT NULL,
	vocabulary INTEGER NOT NULL,
	device INTEGER NOT NULL,
	packed BLOB NOT NULL,
	CONSTRAINT pk_scans PRIMARY KEY (id),
	CONSTRAINT fk_scans_device FOREIGN KEY(device) REFERENCES devices (id) ON DELETE CASCADE
);
INSERT INTO "scans" VALUES(1,1700000000.0,1700000020.0,6025191445184995201,1,1,X'000001010350A0');
INSERT INTO "scans" VALUES(2,1700000001.0,1700000020.0,-4236163574934350722,1,1,X'000001010352A0');
INSERT INTO "scans" VALUES(3,1700000010.0,1700000020.0,-7045094152968742930,1,1,X'0000010105A065');
INSERT INTO "scans" VALUES(4,1700000011.0,1700000020.0,-3248347152602634717,1,1,X'0000010105A067');
INSERT INTO "scans" VALUES(5,1700000020.0,1700000020.0,-7956663927471678160,1,1,X'00000101035AA0');
INSERT INTO "scans" VALUES(6,1700000050.0,1700000050.0,2363522172307624564,2,2,X'000001010352A0F5010202F8D93B01C8AA01E0D403A09C0100F02E41');
CREATE TABLE sessions (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	site INTEGER NOT NULL,
	device TEXT NOT NULL,
	CONSTRAINT fk_sessions_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "sessions" VALUES(1,1,'laptop');
INSERT INTO "sessions" VALUES(2,1,'laptop');
INSERT INTO "sessions" VALUES(3,1,'laptop');
CREATE TABLE sites (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	name TEXT NOT NULL,
	settings JSON NOT NULL,
	layout JSON NOT NULL,
	version BIGINT NOT NULL,
	tried BIGINT NOT NULL,
	changed DOUBLE NOT NULL,
	roster BIGINT NOT NULL,
	failure TEXT, trail TEXT DEFAULT '{}' NOT NULL, edited BIGINT DEFAULT '0' NOT NULL, naming TEXT DEFAULT '' NOT NULL, moved BIGINT DEFAULT '0' NOT NULL,
	CONSTRAINT uq_sites_name UNIQUE (name)
);
INSERT INTO "sites" VALUES(1,'home','{"title":"Our home","method":"auto","scan_days":7.0,"history_days":90,"away_seconds":120.0,"window_seconds":5.0,"minimum_receivers":1,"mqtt":true,"discovery":true,"learn_from_use":true}','{"doors":[["2","1"]],"outlines":[{"room":"2","points":[[0.0,0.0],[4.0,0.0],[4.0,3.0]],"floor":0,"building":"","holes":[]}],"plans":[{"image":"plan","metres_per_pixel":0.5,"floor":0,"building":"","x":0.0,"y":0.0}],"emitters":[],"floors":[]}',8,3,1700000200.0,5,NULL,'{"steps":[],"forgotten":{"3":5}}',2,'a93819d197e79be9',0);
CREATE TABLE states (
	site INTEGER NOT NULL,
	name TEXT NOT NULL,
	state TEXT NOT NULL,
	CONSTRAINT pk_states PRIMARY KEY (site, name),
	CONSTRAINT fk_states_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
CREATE TABLE survey (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	site INTEGER NOT NULL,
	session INTEGER NOT NULL,
	device TEXT NOT NULL,
	content BIGINT NOT NULL,
	digest BIGINT NOT NULL,
	time DOUBLE,
	heading DOUBLE,
	deleted DOUBLE,
	x DOUBLE,
	y DOUBLE,
	floor INTEGER,
	building TEXT,
	readings JSON NOT NULL, room INTEGER, offline JSON, ranges JSON,
	CONSTRAINT fk_survey_session FOREIGN KEY(session) REFERENCES sessions (id) ON DELETE CASCADE,
	CONSTRAINT fk_survey_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "survey" VALUES(1,1,1,'laptop',5644350609345034071,6025191445184995201,1700000000.0,90.0,NULL,3.0,1.0,0,'A','{"wifi":{"aa:bb:cc:00:00:01":-40.0,"aa:bb:cc:00:00:02":-80.0}}',2,NULL,NULL);
INSERT INTO "survey" VALUES(2,1,1,'laptop',3117186211136178463,-4236163574934350722,1700000001.0,90.0,NULL,3.0,1.0,0,'A','{"wifi":{"aa:bb:cc:00:00:01":-41.0,"aa:bb:cc:00:00:02":-80.0}}',2,NULL,NULL);
INSERT INTO "survey" VALUES(3,1,2,'laptop',-751422752412577496,-7045094152968742930,1700000010.0,NULL,NULL,NULL,NULL,NULL,NULL,'{"wifi":{"aa:bb:cc:00:00:01":-80.0},"bluetooth":{"beacon":-50.5}}',1,NULL,NULL);
INSERT INTO "survey" VALUES(4,1,2,'laptop',6494111651511025261,-3248347152602634717,1700000011.0,NULL,NULL,NULL,NULL,NULL,NULL,'{"wifi":{"aa:bb:cc:00:00:01":-80.0},"bluetooth":{"beacon":-51.5}}',1,NULL,NULL);
INSERT INTO "survey" VALUES(5,1,3,'laptop',-7440025027310667282,-7956663927471678160,1700000020.0,NULL,1700000100.0,NULL,NULL,NULL,NULL,'{"wifi":{"aa:bb:cc:00:00:01":-45.0,"aa:bb:cc:00:00:02":-80.0}}',3,NULL,NULL);
CREATE TABLE taps (
	id INTEGER NOT NULL,
	site INTEGER NOT NULL,
	session INTEGER NOT NULL,
	time DOUBLE NOT NULL,
	x DOUBLE NOT NULL,
	y DOUBLE NOT NULL,
	floor INTEGER,
	building TEXT,
	CONSTRAINT pk_taps PRIMARY KEY (id),
	CONSTRAINT fk_taps_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE,
	CONSTRAINT fk_taps_session FOREIGN KEY(session) REFERENCES sessions (id) ON DELETE CASCADE
);
CREATE TABLE vocabularies (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	device INTEGER NOT NULL,
	until DOUBLE NOT NULL,
	words TEXT NOT NULL,
	CONSTRAINT fk_vocabularies_device FOREIGN KEY(device) REFERENCES devices (id) ON DELETE CASCADE
);
INSERT INTO "vocabularies" VALUES(1,1,1700086420.0,'[[["wifi","aa:bb:cc:00:00:01"],["wifi","aa:bb:cc:00:00:02"],["bluetooth","beacon"]],[[]]]');
INSERT INTO "vocabularies" VALUES(2,2,1700086450.0,'[[["wifi","aa:bb:cc:00:00:01"],["wifi","aa:bb:cc:00:00:02"]],[[]]]');
CREATE TABLE walks (
	site INTEGER NOT NULL,
	session INTEGER NOT NULL,
	paces BLOB NOT NULL,
	CONSTRAINT pk_walks PRIMARY KEY (session),
	CONSTRAINT fk_walks_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE,
	CONSTRAINT fk_walks_session FOREIGN KEY(session) REFERENCES sessions (id) ON DELETE CASCADE
);
CREATE TABLE webhooks (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	site INTEGER NOT NULL,
	url TEXT NOT NULL,
	secret TEXT NOT NULL,
	stem TEXT NOT NULL,
	selection JSON NOT NULL,
	paused BOOLEAN NOT NULL,
	cursor BIGINT NOT NULL,
	ahead JSON NOT NULL,
	delivered DOUBLE,
	failure TEXT,
	failing_since DOUBLE,
	CONSTRAINT fk_webhooks_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "webhooks" VALUES(1,1,'https://receiver.invalid/hook','whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=','0000000000000000','{"room":null,"zone":null,"device":null,"group":null,"types":["enter"]}',0,0,'[]',NULL,NULL,NULL);
CREATE TABLE zoning (
	site INTEGER NOT NULL,
	state TEXT NOT NULL,
	CONSTRAINT pk_zoning PRIMARY KEY (site),
	CONSTRAINT fk_zoning_site FOREIGN KEY(site) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "zoning" VALUES(1,'{"zones":{"downstairs":["2","1"]},"limits":{"long":{"room":null,"zone":"downstairs","device":null,"group":null,"seconds":3600.0}}}');
CREATE INDEX ix_sessions_site ON sessions (site);
CREATE INDEX ix_survey_session ON survey (session);
CREATE INDEX ix_survey_site_device_time ON survey (site, device, time);
CREATE INDEX ix_audit_site_time ON audit (site, time);
CREATE INDEX ix_rooms_site ON rooms (site);
CREATE INDEX ix_groups_site ON groups (site);
CREATE INDEX ix_vocabularies_device_id ON vocabularies (device, id);
CREATE INDEX ix_scans_device_time ON scans (device, time);
CREATE INDEX ix_changes_device_time_id_room ON changes (device, time, id, room);
CREATE INDEX ix_gaps_device_start ON gaps (device, start);
CREATE INDEX ix_events_device_time ON events (device, time);
CREATE INDEX ix_paces_device_time ON paces (device, time);
CREATE INDEX ix_taps_session ON taps (session);
CREATE INDEX ix_survey_site_room_deleted ON survey (site, room, deleted);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sites',1);
INSERT INTO "sqlite_sequence" VALUES('keys',1);
INSERT INTO "sqlite_sequence" VALUES('sessions',3);
INSERT INTO "sqlite_sequence" VALUES('survey',5);
INSERT INTO "sqlite_sequence" VALUES('webhooks',1);
INSERT INTO "sqlite_sequence" VALUES('audit',1);
INSERT INTO "sqlite_sequence" VALUES('devices',3);
INSERT INTO "sqlite_sequence" VALUES('vocabularies',2);
COMMIT;
