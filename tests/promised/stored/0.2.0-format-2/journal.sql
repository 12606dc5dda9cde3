PRAGMA application_id = 1718445164;
PRAGMA user_version = 2;
PRAGMA journal_mode = WAL;
BEGIN TRANSACTION;
CREATE TABLE answers (
        id TEXT NOT NULL,           -- of the message that closed the decision
        key TEXT NOT NULL,
        time REAL NOT NULL,
        PRIMARY KEY (id, key)
    );
INSERT INTO "answers" VALUES('posted','api',1.79869183088854551317e+09);
CREATE TABLE consumers (
        name TEXT PRIMARY KEY,
        acknowledged INTEGER NOT NULL   -- the last event that it has handled
    );
INSERT INTO "consumers" VALUES('lead',1);
CREATE TABLE doorbells (
        inbox TEXT PRIMARY KEY,     -- the folder, after its host if it has one
        obstacle TEXT,              -- what kept the latest ring out
        counts TEXT,                -- JSON: what watch has done about the oldest unread record
        noted REAL NOT NULL         -- when a ring was last tried
    );
INSERT INTO "doorbells" VALUES('/example/project/firstmate/state/t1.inbox',NULL,'{"record":{"name":"001.msg","written":1798691830.6293688},"since":1798691830.6293688,"rings":0,"deferrals":0,"escalated":false}',1.79869183087540769573e+09);
CREATE TABLE events (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT UNIQUE,            -- for an event that must not be recorded twice
        time REAL NOT NULL,
        kind TEXT NOT NULL,
        target TEXT,                -- as it is printed
        name TEXT,
        harness TEXT,
        id TEXT,
        reason TEXT,
        detail TEXT NOT NULL,
        data TEXT NOT NULL          -- JSON: an object
    , needs_person INTEGER NOT NULL DEFAULT 0);
INSERT INTO "events" VALUES(1,NULL,1.79869181693836879733e+09,'when_ended','tmux@/example/tmux/socket:%0',NULL,'practice','fired','fired','The action ran, and succeeded.','{"host":null,"outcome":"done","fired":true,"status":0}',0);
CREATE TABLE inbox_ids (
        id TEXT PRIMARY KEY,
        inbox TEXT NOT NULL,        -- the folder
        digest TEXT NOT NULL,       -- SHA-256 of the text
        highest INTEGER NOT NULL,   -- the inbox's highest number before the write
        record TEXT,                -- the file's name, once it is known to be written
        time REAL NOT NULL
    );
INSERT INTO "inbox_ids" VALUES('posted','/example/project/firstmate/state/t1.inbox','2b4a6aa7f59bee9c61ee554af1396390ccf267f95b37e65a0081c2e100458a25',0,'001.msg',1.79869183060640621188e+09);
CREATE TABLE launches (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        token TEXT NOT NULL UNIQUE, -- also in the agent's environment
        pane TEXT NOT NULL,         -- the target, with its backend and server
        name TEXT,                  -- NULL once another pane has taken it
        step TEXT NOT NULL,         -- stopping, starting or started
        profile TEXT NOT NULL,      -- JSON: the harness, directory, model and arguments
        run TEXT NOT NULL,          -- JSON: the run that it began, as far as that is known
        replaced TEXT,              -- JSON: the run that a relaunch replaced
        pending TEXT,               -- JSON: what it takes to finish a relaunch; then NULL
        time REAL NOT NULL
    );
INSERT INTO "launches" VALUES(2,'6fe16da405e6','tmux@/example/tmux/socket:%1','api','started','{"harness":"practice","cwd":"/example/project","model":null,"args":[],"session":null,"args_hidden":false}','{"pane":"31155:1798691800:%1:4296","pid":4304,"started":"177503"}',NULL,NULL,1.79869183242160391809e+09);
INSERT INTO "launches" VALUES(5,'15c51d155fb3','tmux@/example/tmux/socket:%1','api','started','{"harness":"practice","cwd":"/example/project","model":null,"args":[],"session":null,"args_hidden":false}','{"pane":"31155:1798691800:%1:4795","pid":4808,"started":"177774"}','{"pane":"31155:1798691800:%1:4296","pid":4304,"started":"177503"}',NULL,1.79869183509952235222e+09);
CREATE TABLE messages (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        pane TEXT NOT NULL,         -- the target, with its backend and server
        target TEXT NOT NULL,       -- as it is printed
        asked TEXT NOT NULL,        -- as the sender wrote it
        digest TEXT NOT NULL,       -- SHA-256 of the text
        text TEXT,                  -- NULL once the message is settled
        command INTEGER NOT NULL,
        harness TEXT,
        occupant TEXT,              -- JSON: which run of which agent it was written to
        progress TEXT,              -- JSON: how far it may have got
        overtaken INTEGER NOT NULL DEFAULT 0,   -- a later message was submitted in that pane
        outcome TEXT NOT NULL,
        reason TEXT NOT NULL,
        detail TEXT NOT NULL,
        elapsed_ms INTEGER NOT NULL DEFAULT 0,
        used REAL,                  -- when its outcome was last set, or its id last repeated
        time REAL NOT NULL
    , altered INTEGER NOT NULL DEFAULT 0, cancelled INTEGER NOT NULL DEFAULT 0, sender TEXT);
INSERT INTO "messages" VALUES(1,'delivered','tmux@/example/tmux/socket:%0','tmux:%0','%0','2d8bd7d9bb5f85ba643f0110d50cb506a1fe439e769a22503193ea6046bb87f7',NULL,0,'practice','{"pane":"31155:1798691800:%0:31161","pid":31161,"started":"174331"}','{"phase":"submitted","knocking":false,"presses":1,"forced":false,"hooked":false,"refused":false,"nudged":false,"probed":false,"withdrawn":false,"baseline":{"idle":true,"short_heads":0,"long_heads":0,"tails":0,"cut_tail":false,"chips":0,"queue_marks":0,"rejections":0,"neighbours":0,"neighbours_at_submit":0,"history":2373415319,"rows":[2373415319]},"refusals":0,"over_stash":false,"by_channel":false}',0,'delivered','in_history','The message is in the conversation.',324,1.79869181303799295429e+09,1.79869181281876611708e+09,0,0,NULL);
INSERT INTO "messages" VALUES(2,'asked','tmux@/example/tmux/socket:%0','tmux:%0','%0','8a0a68ff967e4a1664cfa8d9290ea8a360e814423a507ce69ffff70623a76c53',NULL,0,'practice','{"pane":"31155:1798691800:%0:31161","pid":31161,"started":"174331"}','{"phase":"submitted","knocking":false,"presses":1,"forced":false,"hooked":false,"refused":false,"nudged":false,"probed":false,"withdrawn":false,"baseline":{"idle":true,"short_heads":0,"long_heads":0,"tails":0,"cut_tail":false,"chips":0,"queue_marks":0,"rejections":0,"neighbours":0,"neighbours_at_submit":0,"history":3837571780,"rows":[2373415319,2257573854,389336095]},"refusals":0,"over_stash":false,"by_channel":false}',0,'delivered','in_history','The message is in the conversation.',276,1.7986918150109858513e+09,1.79869181474301242833e+09,0,0,NULL);
INSERT INTO "messages" VALUES(3,'resolved','tmux@/example/tmux/socket:%0','tmux:%0','%0','1ecc29d466f1a275dd97e59a99dd549a0b182b9e34274787beafca2a0cea76c0',NULL,0,'practice','{"pane":"31155:1798691800:%0:31161","pid":31161,"started":"174331"}','{"phase":"submitted","knocking":false,"presses":2,"forced":false,"hooked":false,"refused":false,"nudged":false,"probed":true,"withdrawn":false,"baseline":{"idle":true,"short_heads":0,"long_heads":0,"tails":0,"cut_tail":false,"chips":0,"queue_marks":0,"rejections":0,"neighbours":0,"neighbours_at_submit":0,"history":754880069,"rows":[2373415319,2257573854,389336095,3669240703,1008312284]},"refusals":0,"over_stash":false,"by_channel":false}',0,'delivered','in_history','The message is in the conversation.',1392,1.79869182182499027251e+09,1.79869181752806639668e+09,0,0,NULL);
INSERT INTO "messages" VALUES(4,'answer-3d8cb228e71c','tmux@/example/tmux/socket:%0','tmux:%0','%0','',NULL,0,'practice',NULL,NULL,0,'delivered','answered','Chose "Yes". It was the permission dialog 65bdd8c51065: touch tool-ran',448,1.79869182851298451426e+09,1.79869182815027737619e+09,0,0,NULL);
INSERT INTO "messages" VALUES(6,'ab79f6dc643a','tmux@/example/tmux/socket:%0','tmux:%0','t1','99f4ddc7214fa3f73f7a760085bdce2b03a507b9f81b90a297619660f41a1d03',NULL,0,'practice','{"pane":"31155:1798691800:%0:31161","pid":31161,"started":"174331"}','{"phase":"submitted","knocking":false,"presses":1,"forced":false,"hooked":false,"refused":false,"nudged":false,"probed":false,"withdrawn":false,"baseline":{"idle":true,"short_heads":0,"long_heads":0,"tails":0,"cut_tail":false,"chips":0,"queue_marks":0,"rejections":0,"neighbours":0,"neighbours_at_submit":0,"history":211269334,"rows":[2373415319,2257573854,389336095,3669240703,1008312284,3976965307,620932765,62395579,1423103985]},"refusals":0,"over_stash":false,"by_channel":false}',0,'delivered','in_history','The message is in the conversation.',156,1.79869183084698915477e+09,1.79869183069159746168e+09,0,0,NULL);
INSERT INTO "messages" VALUES(7,'ac31c9b0cd09','tmux@/example/tmux/socket:%1','tmux:%1','tmux:%1','ef2b40c7970c5f1cb0b1d35f265a3c17761a8fb300089077c2b338621ba71ab2',NULL,1,'practice','{"pane":"31155:1798691800:%1:4296","pid":4304,"started":"177503"}','{"phase":"submitted","knocking":false,"presses":1,"forced":false,"hooked":false,"refused":false,"nudged":false,"probed":false,"withdrawn":false,"baseline":{"idle":true,"short_heads":0,"long_heads":0,"tails":0,"cut_tail":false,"chips":0,"queue_marks":0,"rejections":0,"neighbours":0,"neighbours_at_submit":null,"history":2373415319,"rows":[2373415319]},"refusals":0,"over_stash":false,"by_channel":false}',0,'delivered','command_ran','The agent took the command.',84,1.79869183486201477048e+09,1.79869183477160906789e+09,0,0,NULL);
INSERT INTO "messages" VALUES(8,'c69ff2441248','tmux@/example/tmux/socket:%1','tmux:%1','api','e9bdd5e0bb23eaec8ef6d4a96c5e60b0a1542b884d395e75472adf759970dd46',NULL,0,'practice','{"pane":"31155:1798691800:%1:4795","pid":4808,"started":"177774"}','{"phase":"submitted","knocking":false,"presses":1,"forced":false,"hooked":false,"refused":false,"nudged":false,"probed":false,"withdrawn":false,"baseline":{"idle":true,"short_heads":0,"long_heads":0,"tails":0,"cut_tail":false,"chips":0,"queue_marks":0,"rejections":0,"neighbours":0,"neighbours_at_submit":0,"history":2373415319,"rows":[2373415319]},"refusals":0,"over_stash":false,"by_channel":false}',0,'delivered','in_history','The message is in the conversation.',46,1.79869183514899754526e+09,1.79869183510355472562e+09,0,0,NULL);
INSERT INTO "messages" VALUES(9,'213350814d2c','tmux@/example/tmux/socket:%1','tmux:%1','api','8dfd80ba047e575b1a31bffa865145de0b7e909ecc2e6c61955e4c98f7b254bf',NULL,0,'practice','{"pane":"31155:1798691800:%1:4795","pid":4808,"started":"177774"}','{"phase":"submitted","knocking":false,"presses":1,"forced":false,"hooked":false,"refused":false,"nudged":false,"probed":false,"withdrawn":false,"baseline":{"idle":true,"short_heads":0,"long_heads":0,"tails":0,"cut_tail":false,"chips":0,"queue_marks":0,"rejections":0,"neighbours":0,"neighbours_at_submit":0,"history":3989537594,"rows":[2373415319,4160099639,389336095]},"refusals":0,"over_stash":false,"by_channel":false}',0,'delivered','in_history','The message is in the conversation.',70,1.79869183659300518039e+09,1.79869183652393102644e+09,0,0,NULL);
INSERT INTO "messages" VALUES(10,'task','tmux@/example/tmux/socket:%1','tmux:%1','api','f006de501473ee4d68266964e5ceb0e6c6549b2bc08cb66bca3a338480e2a25f',NULL,0,'practice',NULL,NULL,0,'failed','cancelled','The message was cancelled, and never sent.',0,1.79869183962099099156e+09,1.79869183792125344276e+09,0,1,NULL);
INSERT INTO "messages" VALUES(11,'a3248d8c4f1f','tmux@/example/tmux/socket:%1','tmux:%1','tmux:%1','ef2b40c7970c5f1cb0b1d35f265a3c17761a8fb300089077c2b338621ba71ab2',NULL,1,'practice','{"pane":"31155:1798691800:%1:4795","pid":4808,"started":"177774"}','{"phase":"submitted","knocking":false,"presses":1,"forced":false,"hooked":false,"refused":false,"nudged":false,"probed":false,"withdrawn":false,"baseline":{"idle":true,"short_heads":0,"long_heads":0,"tails":0,"cut_tail":false,"chips":0,"queue_marks":0,"rejections":0,"neighbours":0,"neighbours_at_submit":null,"history":4166798608,"rows":[2373415319,4160099639,389336095,1225817779,1008312284]},"refusals":0,"over_stash":false,"by_channel":false}',0,'delivered','command_ran','The agent took the command.',167,1.798691843068005085e+09,1.79869184286158776287e+09,0,0,NULL);
INSERT INTO "messages" VALUES(12,'f28eadf7e758','tmux@/example/tmux/socket:%2','tmux:%2','%2','8a0a68ff967e4a1664cfa8d9290ea8a360e814423a507ce69ffff70623a76c53',NULL,0,'practice','{"pane":"31155:1798691800:%2:5952","pid":5952,"started":"178617"}','{"phase":"submitted","knocking":false,"presses":1,"forced":false,"hooked":false,"refused":false,"nudged":false,"probed":false,"withdrawn":false,"baseline":{"idle":true,"short_heads":0,"long_heads":0,"tails":0,"cut_tail":false,"chips":0,"queue_marks":0,"rejections":0,"neighbours":0,"neighbours_at_submit":0,"history":2373415319,"rows":[2373415319]},"refusals":0,"over_stash":false,"by_channel":false}',0,'delivered','in_history','The message is in the conversation.',338,1.79869184467801451676e+09,1.79869184434281015392e+09,0,0,NULL);
INSERT INTO "messages" VALUES(13,'dropped','tmux@/example/tmux/socket:%0','tmux:%0','%0','f9c5d5e0fc0f6a2b9f9cdcbd48af5d9d8763d538af555ea890ec0b4ec3fc48ee',NULL,0,'practice',NULL,NULL,0,'failed','cancelled','The message was cancelled, and never sent.',0,1.7986918480380043984e+09,1.79869184714133930206e+09,0,1,NULL);
INSERT INTO "messages" VALUES(14,'0c2e6aaf92a0','tmux@/example/tmux/socket:%0','tmux:%0','%0','23c8827ce5bee48d34da2946a28f8b590c854db8ed4821a698d2d87a2b80a4bb',NULL,0,'practice',NULL,'{"phase":"waiting","knocking":false,"presses":0,"forced":false,"hooked":false,"refused":false,"nudged":false,"probed":false,"withdrawn":false,"baseline":{"idle":true,"short_heads":0,"long_heads":0,"tails":0,"cut_tail":false,"chips":0,"queue_marks":0,"rejections":0,"neighbours":0,"neighbours_at_submit":null,"history":0,"rows":[]},"refusals":0,"over_stash":false,"by_channel":false}',0,'deferred','draft','There is a draft in the input box. Nothing was sent. Try again once it is sent or cleared.',44,1798691847.63,1.79869184758805656428e+09,0,0,NULL);
INSERT INTO "messages" VALUES(15,'kept','tmux@/example/tmux/socket:%0','tmux:%0','%0','65e6447fe8dc9c6f2af04b3439d2b48b692cc5a56a686b53241bf57f39c6d525','Grüße,
and a second line.',0,'practice',NULL,NULL,0,'stored','draft','Not delivered yet (draft). It is stored for `fm-deliver watch`: don''t resend it.',0,1.79869184838698649409e+09,1.79869184831728386878e+09,0,0,NULL);
INSERT INTO "messages" VALUES(16,'unsettled','tmux@/example/tmux/socket:%3','tmux:%3','%3','10096605a2eac03041b60b3da6025c8a31f582eea558fcd4f2dfc26e836102a9','Who knows?',0,'practice','{"pane":"31155:1798691800:%3:7200","pid":7200,"started":"179386"}','{"phase":"submitted","knocking":false,"presses":1,"forced":false,"hooked":false,"refused":false,"nudged":false,"probed":false,"withdrawn":false,"baseline":{"idle":true,"short_heads":0,"long_heads":0,"tails":0,"cut_tail":false,"chips":0,"queue_marks":0,"rejections":0,"neighbours":0,"neighbours_at_submit":0,"history":2373415319,"rows":[2373415319]},"refusals":0,"over_stash":false,"by_channel":false}',0,'unconfirmed','still_in_composer','The submit key was pressed, but the text is still in the input box. Text may have been typed: don''t resend it, run `fm-deliver resolve unsettled`.',2134,1.79869185374000525477e+09,1.79869185161083984373e+09,0,0,NULL);
CREATE TABLE outbox (
        place INTEGER PRIMARY KEY AUTOINCREMENT,    -- the order of delivery
        id TEXT NOT NULL UNIQUE,    -- of an unsettled durable message
        addressee TEXT NOT NULL,    -- JSON: the run that it is meant for
        terms TEXT NOT NULL,        -- JSON: the sender's limits and policy
        expires REAL,
        state TEXT NOT NULL DEFAULT 'waiting'       -- or, out of line: unreported, reported
    , pane TEXT NOT NULL DEFAULT '', rank INTEGER NOT NULL DEFAULT 0, task INTEGER NOT NULL DEFAULT 0);
INSERT INTO "outbox" VALUES(3,'kept','{"run":{"pane":"31155:1798691800:%0:31161","pid":31161,"started":"174331"},"harness":"practice","named":false}','{"wait":0.0,"timeout":15.0,"when_busy":"auto","command":false,"past_draft":false}',NULL,'waiting','tmux@/example/tmux/socket:%0',3,0);
CREATE TABLE queues (
        pane TEXT PRIMARY KEY,      -- the target, with its backend and server
        paused TEXT,                -- the pane's identity, while a person has paused it
        progress TEXT NOT NULL      -- JSON: what went in last, and what holds up the rest
    );
INSERT INTO "queues" VALUES('tmux@/example/tmux/socket:%1','31155:1798691800:%1:4795','{}');
CREATE TABLE sightings (
        pane TEXT PRIMARY KEY,      -- the target, with its backend and server
        server TEXT NOT NULL,       -- the same, without the address
        sighting TEXT NOT NULL,     -- JSON: what watch last knew of the agent there
        confirmed REAL NOT NULL     -- when it last found that to hold
    );
INSERT INTO "sightings" VALUES('tmux@/example/tmux/socket:%0','tmux@/example/tmux/socket:','{"run":{"pane":"31155:1798691800:%0:31161","pid":31161,"started":"174331"},"harness":"practice","activity":"idle","since":null,"noticed":1798691849.3428898,"overdue":0,"reported":0,"turn_open":false,"dialog":null,"log":null,"position":0,"handled":0,"accounted":1798691849.3428898}',1.79869184935777735702e+09);
CREATE TABLE whens (
        id TEXT PRIMARY KEY,
        digest TEXT NOT NULL,       -- SHA-256 of the condition, the action and the directory
        target TEXT NOT NULL,       -- as it is printed; empty for a command's success
        step TEXT NOT NULL,         -- waiting, firing or ended
        ending TEXT,                -- JSON: how it ended
        time REAL NOT NULL          -- of the latest step
    );
INSERT INTO "whens" VALUES('fired','940775ee8294dcc48b1e749a65e6e12645751489260995704227dbe8c5dd1e05','tmux@/example/tmux/socket:%0','ended','{"outcome":"done","reason":"fired","target":"tmux:%0","host":null,"harness":"practice","activity":"unknown","source":"screen","dialog":null,"elapsed_ms":106,"detail":"The action ran, and succeeded.","id":"fired","fired":true,"status":0,"replayed":false}',1.79869181693826436993e+09);
CREATE TABLE workers (
        lead TEXT NOT NULL,         -- the agent that has sent work
        session TEXT,               -- its conversation
        pane TEXT NOT NULL,         -- the target, with its backend and server
        since REAL NOT NULL,        -- when the work began
        owed INTEGER NOT NULL,      -- how many more ends of turns may wake the lead
        heard INTEGER NOT NULL,     -- the last event that the lead is known to have
        offered INTEGER NOT NULL DEFAULT 0,     -- the last that its hook has handed over
        pays INTEGER NOT NULL DEFAULT 0,        -- what that offer takes from owed
        tries INTEGER NOT NULL DEFAULT 0,
        time REAL NOT NULL,         -- of the lead's latest message
        PRIMARY KEY (lead, pane)
    );
INSERT INTO "workers" VALUES('claude 1 1',NULL,'tmux:%0',0.0,1,0,0,0,0,1.79869185380514454838e+09);
CREATE INDEX unsettled ON messages (pane, seq) WHERE text IS NOT NULL;
CREATE INDEX written ON messages (pane, seq)
        WHERE outcome IN ('delivered', 'queued', 'unconfirmed');
CREATE INDEX settled ON messages (coalesce(used, time)) WHERE text IS NULL;
CREATE TRIGGER outcome_set AFTER UPDATE OF outcome ON messages BEGIN
        UPDATE messages SET used = (julianday() - 2440587.5) * 86400 WHERE seq = new.seq;
    END;
CREATE TRIGGER id_repeated BEFORE INSERT ON messages BEGIN
        UPDATE messages SET used = (julianday() - 2440587.5) * 86400 WHERE id = new.id;
    END;
CREATE INDEX launches_by_pane ON launches (pane, seq);
CREATE INDEX launches_by_name ON launches (name, seq) WHERE name IS NOT NULL;
CREATE TRIGGER leave_outbox_when_settled AFTER UPDATE OF text ON messages
        WHEN new.text IS NULL BEGIN DELETE FROM outbox WHERE id = new.id; END;
CREATE TRIGGER leave_outbox_when_deleted AFTER DELETE ON messages
        BEGIN DELETE FROM outbox WHERE id = old.id; END;
CREATE INDEX events_by_time ON events (time);
CREATE INDEX in_doubt ON messages (pane, seq) WHERE outcome = 'unconfirmed';
CREATE INDEX lines ON outbox (state, pane, rank);
CREATE INDEX expiries ON outbox (pane, expires) WHERE expires IS NOT NULL;
CREATE TRIGGER queue_emptied AFTER DELETE ON outbox WHEN NOT EXISTS
    (SELECT 1 FROM outbox WHERE state IN ('waiting', 'running') AND pane = old.pane) BEGIN
    DELETE FROM queues WHERE pane = old.pane AND paused IS NULL;
    UPDATE queues SET progress = '{}' WHERE pane = old.pane;
END;
CREATE TRIGGER queue_left AFTER UPDATE OF state ON outbox WHEN NOT EXISTS
    (SELECT 1 FROM outbox WHERE state IN ('waiting', 'running') AND pane = old.pane) BEGIN
    DELETE FROM queues WHERE pane = old.pane AND paused IS NULL;
    UPDATE queues SET progress = '{}' WHERE pane = old.pane;
END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('messages',16);
INSERT INTO "sqlite_sequence" VALUES('events',1);
INSERT INTO "sqlite_sequence" VALUES('launches',5);
INSERT INTO "sqlite_sequence" VALUES('outbox',3);
COMMIT;
