<?php

declare(strict_types=1);

namespace Talario\Tests\Laravel;

use App\Customer;
use Illuminate\Database\Query\Builder;
use Illuminate\Support\Facades\DB;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Laravel\AsTensor;
use Talario\Laravel\Facades\Talario;
use Talario\Laravel\Jobs\PredictRows;
use Talario\Tensor;

/** On PostgreSQL with pgvector, from the conda environment in TALARIO_TEST_POSTGRESQL. */
final class VectorColumnTest extends LaravelCase
{
    private const NOTES = ['the cat sat', 'a dog ran off', 'PHP is a language'];

    private static ?string $server = null;

    public static function tearDownAfterClass(): void
    {
        if (self::$server !== null) {
            self::onServer('pg_ctl stop -D data -m immediate');
            exec('rm -rf ' . escapeshellarg(self::$server));
            self::$server = null;
        }
    }

    protected function setUp(): void
    {
        parent::setUp();
        getenv('TALARIO_TEST_POSTGRESQL') || self::markTestSkipped('there is no PostgreSQL with pgvector');
        if (self::$server === null) {
            $dir = sys_get_temp_dir() . '/talario-postgresql-' . bin2hex(random_bytes(6));
            self::$server = $dir;
            mkdir($dir, 0o700);
            posix_geteuid() === 0 && chown($dir, 'nobody');
            self::onServer('initdb -D data -U shop -A trust --no-sync --no-locale -E UTF8');
            self::onServer("pg_ctl start -D data -l log -o \"-F -k {$dir} -c listen_addresses=\"");
        }
        $connection = ['host' => self::$server, 'database' => 'postgres', 'username' => 'shop', 'password' => ''];
        config(['database.connections.pgsql' => ['driver' => 'pgsql', 'prefix' => 'Shop_'] + $connection]);
        DB::setDefaultConnection('pgsql');
        $width = count(Talario::embed('search', 'a'));
        DB::unprepared("create extension if not exists vector; drop table if exists \"Shop_customers\";
            create table \"Shop_customers\" (id serial primary key, note text, embedding vector({$width}), half halfvec,
                free vector, archive text, deleted_at timestamp)");
        DB::table('customers')->insert(array_map(static fn($note) => ['note' => $note], self::NOTES));
    }

    private static function onServer(string $command): void
    {
        // PostgreSQL does not run as root.
        $user = posix_geteuid() === 0 ? 'setpriv --reuid=nobody --regid=nogroup --clear-groups' : '';
        exec(
            'cd ' . escapeshellarg(self::$server) . " && {$user} \"\$TALARIO_TEST_POSTGRESQL\"/bin/{$command} 2>&1",
            $output,
            $status,
        );
        self::assertSame(0, $status, implode("\n", $output));
    }

    private static function customer(): Customer
    {
        return Customer::find(1)->mergeCasts(array_fill_keys(['half', 'free', 'archive'], AsTensor::class));
    }

    public function testEveryBitOfAVectorComesBackAndReadingChangesNothing(): void
    {
        $vector = Tensor::cat([
            Tensor::from([0.1, -0.0, 1.0, 1e-40, 3.402_823_5e38, 16_777_216.0]),
            Tensor::randn([500]),
        ]);
        $this->iniSet('serialize_precision', '3');
        self::customer()->update(['free' => $vector, 'half' => [1, 0.5]]);
        $customer = self::customer();
        self::assertSame([DType::Float32, $vector->toBytes()], [$customer->free->dtype(), $customer->free->toBytes()]);
        self::assertSame([[1.0, 0.5], false], [$customer->toArray()['half'], $customer->isDirty()]);
        $customer->half->mul_(2);
        $customer->save();
        self::assertSame('[2,1]', DB::table('customers')->find(1)->half);
    }

    public function testATextColumnKeepsTheFormatOfEarlierReleases(): void
    {
        $stored = 'talario.tensor:1:float32:2:AACAPwAAAMA=';
        self::customer()->update(['archive' => [1.0, -2.0]]);
        self::assertSame([$stored, [1.0, -2.0]], [
            DB::table('customers')->find(1)->archive,
            self::customer()->archive->toArray(),
        ]);
    }

    public function testWhatNoVectorCanHoldIsRefused(): void
    {
        foreach (['not the shape [1, 2]' => [[1.0, 2.0]], 'cannot hold NaN' => [1.0, NAN]] as $message => $value) {
            self::assertThrows(
                ArgumentException::class,
                $message,
                static fn() => self::customer()->update(['free' => $value]),
            );
        }
    }

    public function testAJobFillsAVectorColumnThatTheDatabaseSearches(): void
    {
        $queries = [Customer::select('note'), DB::table('customers')->select('note')];
        foreach ($queries as $query) {
            DB::table('customers')->update(['embedding' => null]);
            array_map(dispatch_sync(...), PredictRows::chunks('search', $query, 'embedding', 2));
            self::assertSame(
                Talario::embed('search', self::NOTES)->toArray(),
                array_column(Customer::orderBy('id')->get()->toArray(), 'embedding'),
            );
        }
        foreach (self::NOTES as $note) {
            $vector = Talario::embed('search', $note);
            $nearest = method_exists(Builder::class, 'whereVectorSimilarTo')
                ? Customer::whereVectorSimilarTo('embedding', $vector)
                : Customer::orderByRaw('embedding <=> ?', [json_encode($vector)]);
            self::assertSame($note, $nearest->value('note'));
        }
    }
}
