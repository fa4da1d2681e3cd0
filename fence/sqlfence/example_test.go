package sqlfence_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/zkrecipes/zkrecipes/fence/sqlfence"
)

func ExampleFence_Check() {
	ctx := context.Background()
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL")) // with github.com/jackc/pgx/v5/stdlib imported
	if err != nil {
		log.Fatal(err)
	}
	f, err := sqlfence.New(sqlfence.Postgres, "fences")
	if err != nil {
		log.Fatal(err)
	}
	if err := f.CreateTable(ctx, db); err != nil {
		log.Fatal(err)
	}

	ship := func(token int64) error { // token is the hold's Token()
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()

		if err := f.Check(ctx, tx, "order/42", token); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, "UPDATE orders SET state = 'shipped' WHERE id = 42"); err != nil {
			return err
		}
		return tx.Commit()
	}
	fmt.Println(ship(512)) // passes
	fmt.Println(ship(256)) // refused with fence.ErrStale
}

func ExampleFence_Schema() {
	for _, dialect := range []sqlfence.Dialect{sqlfence.Postgres, sqlfence.MariaDB, sqlfence.MySQL} {
		f, err := sqlfence.New(dialect, "shop.fences")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(f.Schema())
	}
	// Output:
	// CREATE TABLE IF NOT EXISTS "shop"."fences" (
	//   resource text COLLATE "C" PRIMARY KEY,
	//   token    bigint NOT NULL
	// )
	// CREATE TABLE IF NOT EXISTS `shop`.`fences` (
	//   resource VARCHAR(512) CHARACTER SET utf8mb4 COLLATE utf8mb4_nopad_bin PRIMARY KEY,
	//   token    BIGINT NOT NULL
	// ) ENGINE=InnoDB ROW_FORMAT=DYNAMIC
	// CREATE TABLE IF NOT EXISTS `shop`.`fences` (
	//   resource VARCHAR(512) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PRIMARY KEY,
	//   token    BIGINT NOT NULL
	// ) ENGINE=InnoDB ROW_FORMAT=DYNAMIC
}
