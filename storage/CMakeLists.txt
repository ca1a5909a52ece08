find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)
epidwatch_library(storage PUBLIC epidwatch_model PRIVATE SQLiteCpp SQLite::SQLite3)
epidwatch_embed(epidwatch_storage schema_1 migrations/1.sql)
