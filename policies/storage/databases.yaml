# What marks a database, so that a rollback restores it whole or not at all. A `*` in a name stands for any text.

# One file under any name, with the files beside it that add a suffix to that name.
#   signatures  Bytes, in hex, at an offset. One of the files has one of them.
#   scratch     Suffixes of files that hold no data, and that a mere reader changes.
files:
  - name: SQLite
    suffixes: [-wal, -shm, -journal]
    scratch: [-shm]
    signatures:
      - { at: 0, hex: '53514c69746520666f726d6174203300' } # "SQLite format 3"
      # An encrypted database is known only by its WAL, the WAL's index or its journal.
      - { at: 0, hex: '377f0682' }
      - { at: 0, hex: '377f0683' }
      - { at: 0, hex: '18e22d00' }
      - { at: 0, hex: 'd9d505f920a163d7' }
  - name: DuckDB
    suffixes: [.wal, .wal.checkpoint, .wal.recovery]
    signatures:
      - { at: 8, hex: '4455434b' } # "DUCK"
  - name: LMDB
    suffixes: [-lock]
    scratch: [-lock]
    signatures:
      - { at: 16, hex: 'dec0efbe' }
  - name: bbolt
    suffixes: []
    signatures:
      - { at: 16, hex: 'edda0ced' }
  - name: H2
    suffixes: []
    signatures:
      - { at: 0, hex: '483a322c' } # "H:2,"

# A directory, with all below it. The first kind that fits wins.
#   markers  It holds all the names of one of these lists. The first name of the list is the file without which the
#            database does not open: a rollback takes it away first, and puts it back last.
#   members  For a kind that may share its directory with other files: the names that are the database's.
#   scratch  Names that hold no data.
#   links    Names at or below which a symlink means that some of the data is elsewhere.
#   servers  The programs that serve it. `pidFile` starts with the pid of the one that does.
directories:
  - name: PostgreSQL
    markers: [[PG_VERSION, global], [PG_VERSION, base], [PG_VERSION, postgresql.conf]]
    scratch: [log, pg_log, logfile, '*.log', pg_stat_tmp, postmaster.pid, postmaster.opts]
    links: [pg_wal, pg_xlog, pg_tblspc]
    servers: [postgres, postmaster]
    pidFile: postmaster.pid
  - name: MySQL or MariaDB
    markers: [[ibdata1], [mysql.ibd], [aria_log_control]]
    scratch: ['*.err', '*.pid', ibtmp1, '#innodb_temp']
    servers: [mysqld, mariadbd]
    pidFile: '*.pid'
  - name: MongoDB
    markers: [[WiredTiger], [WiredTiger.wt], [WiredTiger.turtle]]
    scratch: [diagnostic.data, mongod.lock, 'mongod.log*']
    servers: [mongod]
    pidFile: mongod.lock
  - name: LevelDB or RocksDB
    markers: [[CURRENT, 'MANIFEST-*']]
    scratch: ['LOG*', LOCK]
  - name: Badger
    markers: [[MANIFEST, KEYREGISTRY]]
    scratch: [LOCK]
  - name: LMDB
    markers: [[data.mdb]]
    members: [data.mdb, lock.mdb]
    scratch: [lock.mdb]
  - name: Redis
    markers: [[dump.rdb], [appendonly.aof], ['*.aof.manifest'], [appendonlydir]]
    members: ['*.rdb', '*.aof', '*.aof.manifest', appendonlydir, nodes.conf]
    servers: [redis-server, valkey-server, keydb-server]
  - name: Elasticsearch or OpenSearch
    markers: [[node.lock, _state]]
  - name: Lucene
    markers: [['segments_*', write.lock]]
  - name: ClickHouse
    markers: [[uuid, metadata, store, preprocessed_configs]]
  - name: Derby
    markers: [[service.properties, seg0]]
