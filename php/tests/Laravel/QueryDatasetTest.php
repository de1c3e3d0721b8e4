<?php

declare(strict_types=1);

namespace Talario\Tests\Laravel;

use App\Customer;
use Illuminate\Support\Facades\DB;
use Talario\Exception\ArgumentException;
use Talario\Laravel\Facades\Talario;

final class QueryDatasetTest extends LaravelCase
{
    public function testEloquentRowsGoThroughScopesAndCasts(): void
    {
        self::addCustomers(3);
        Customer::whereKey(2)->delete();
        $data = Talario::dataset(Customer::select('plan', 'spend', 'churned'), label: 'churned');
        self::assertSame('churned', $data->label());
        self::assertSame([
            ['plan' => 'free', 'spend' => 0.5, 'churned' => true],
            ['plan' => 'solo', 'spend' => 26.5, 'churned' => false],
        ], [...$data->rows()]);
        $plain = Talario::dataset(DB::table('customers')->select('visits', 'churned'), types: ['visits' => 'string']);
        self::assertSame([3, ['visits' => 'string', 'churned' => 'int']], [count($plain), $plain->schema()]);
        $cast = Talario::dataset(Customer::select('visits')->withCasts(['visits' => 'bool']));
        self::assertSame([false, true], $cast->column('visits'));
    }

    public function testChunksHoldExactlyTheQuerysRows(): void
    {
        self::addCustomers(24);
        $queries = [
            Customer::query(),
            Customer::where('plan', 'team')->orWhere('visits', '>', 15),
            Customer::orderByDesc('spend')->offset(2)->limit(9),
            Customer::orderByRaw('abs(visits - ?)', [5])->selectRaw('id, visits + ? as more', [1]),
            Customer::find(1)->peers(),
            Customer::select('id')->withCount('peers'),
            DB::table('customers as c')->select('c.id')->join('customers as d', 'd.plan', 'c.plan')->groupBy('c.id'),
            DB::query()->fromSub(Customer::where('id', '<', 4)->union(Customer::where('id', '>', 20)), 'both'),
        ];
        foreach ($queries as $query) {
            [$sql, $expected] = [$query->toSql(), $query->get()->pluck('id')->sort()->values()->all()];
            foreach ([1, 4, 1000] as $size) {
                self::assertSame($expected, Talario::dataset($query, chunkSize: $size)->column('id'), $sql);
            }
            self::assertSame($sql, $query->toSql());
        }
    }

    public function testMemoryDoesNotGrowWithTheRows(): void
    {
        self::addCustomers(20_000);
        $peak = static function (int $rows): int {
            gc_collect_cycles();
            memory_reset_peak_usage();
            $before = memory_get_usage();
            self::assertCount($rows, Talario::dataset(Customer::select('plan', 'spend')->where('id', '<=', $rows)));
            return memory_get_peak_usage() - $before;
        };
        self::assertLessThan($peak(3000) + 50_000, $peak(20_000));
    }

    public function testAQueryThatCannotBeReadWholeIsRefused(): void
    {
        self::addCustomers(6);
        Customer::find(1)->update(['embedding' => [1.0]]);
        $joined = static fn() => DB::table('customers')->join('customers as d', 'd.plan', 'customers.plan');
        $cases = [
            "several rows whose 'id' is 1" => [$joined()->select('d.visits'), 'chunkSize' => 1],
            'must name its columns' => [$joined()],
            'distinct() or union()' => [Customer::select('plan')->distinct()],
            "the key 'note' must be a whole number or text in every row, not null" => [
                Customer::query(),
                'key' => 'note',
            ],
            "cannot read the query by its key 'id\" or 1 --'" => [Customer::query(), 'key' => 'id" or 1 --'],
            "the column 'embedding' holds tensors" => [Customer::query()],
            'the query has no rows' => [Customer::where('plan', "' or 1 --")],
            'chunkSize' => [Customer::query(), 'chunkSize' => 0],
            "'left'" => [Customer::select('plan'), 'label' => 'left'],
        ];
        foreach ($cases as $message => $arguments) {
            self::assertThrows(ArgumentException::class, $message, static fn() => Talario::dataset(...$arguments));
        }
    }
}
