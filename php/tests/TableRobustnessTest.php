<?php

declare(strict_types=1);

namespace Talario\Tests;

use ArrayIterator;
use Generator;
use ReflectionClass;
use ReflectionFunctionAbstract;
use ReflectionParameter;
use SplFileInfo;
use Talario\Dataset;
use Talario\Exception\InternalException;
use Talario\ModelStore;
use Talario\TalarioException;
use Talario\Tensor;
use Talario\Transformers\TfidfVectorizer;

/** Whatever fits a signature gives a result or one of Talario's exceptions. */
final class TableRobustnessTest extends TestCase
{
    private const NAMES = ['n', 'x', 's', 'b', 'd', '0', 'label', 'none', ''];
    private const WORDS = [
        '==',
        '<',
        'in',
        'int',
        'float',
        'bool',
        'date',
        'string',
        ',',
        'median',
        'char',
        "\xff\0",
        '2024-01-01',
    ];
    private const INTS = [0, 1, 2, 3, -1, PHP_INT_MAX, PHP_INT_MIN];
    private const FLOATS = [0.0, 0.5, 1.0, -1e308, 1e308, NAN, INF];

    private array $pool;

    protected function setUp(): void
    {
        parent::setUp();
        mt_srand(1);
        $table = Dataset::fromRows([
            ['n' => 1, 'x' => 0.5, 's' => 'aa bb', 'b' => true, 'd' => '0001-01-01'],
            ['n' => PHP_INT_MAX, 'x' => -1e308, 's' => null, 'b' => null, 'd' => '9999-12-31 23:59:59'],
            ['n' => null, 'x' => 1e308, 's' => 'bb', 'b' => false, 'd' => null],
        ]);
        $this->pool = [
            $table,
            $table->withLabel('s'),
            $table->head(0),
            $table->select([]),
            (new TfidfVectorizer())->fitTransform($table),
            Dataset::fromTensors(Tensor::randn([4, 2]), Tensor::from([0, 1, 1, 0])),
            Dataset::fromTensors(Tensor::ones([2, 2, 2])),
            Dataset::fromTensors(Tensor::ones([3, 0])),
        ];
    }

    private static function pick(array $items): mixed
    {
        return $items[array_rand($items)];
    }

    private function value(string $type): mixed
    {
        $cell = fn() => $this->value(self::pick([
            'string',
            'string',
            'string',
            'int',
            'float',
            'bool',
            'null',
            'array',
        ]));
        return match ($type) {
            'string' => self::pick(self::pick([self::NAMES, self::NAMES, self::WORDS])),
            'int' => self::pick(self::INTS),
            'float' => self::pick(self::FLOATS),
            'bool' => mt_rand(0, 1) === 1,
            'null' => null,
            'array' => self::pick([
                static fn() => [],
                static fn() => [$cell()],
                static fn() => [$cell(), $cell()],
                static fn() => [self::pick(self::NAMES) => $cell()],
            ])(),
            'Traversable' => new ArrayIterator($this->value('array')),
            'SplFileInfo' => new SplFileInfo('/nonexistent/table.csv'),
            Tensor::class => Tensor::arange(mt_rand(2, 4)),
            'Closure' => static fn() => mt_rand(0, 1) === 1,
            Dataset::class => self::pick($this->pool),
            default => $cell(),
        };
    }

    private function arguments(ReflectionFunctionAbstract $function): array
    {
        $given = array_filter(
            $function->getParameters(),
            static fn($one) => !$one->isOptional() || mt_rand(0, 2) === 0,
        );
        $value = fn(ReflectionParameter $one) => $this->value(self::pick(explode('|', str_replace(
            '?',
            'null|',
            (string) $one->getType(),
        ))));
        return array_combine(array_column($given, 'name'), array_map($value, $given));
    }

    private function completes(callable $action): int
    {
        try {
            $result = $action();
            $result = $result instanceof Generator ? $result->current() : $result;
            if ($result instanceof Dataset) {
                self::assertNotSame('', (string) $result);
                $this->pool[mt_rand(8, 15)] = $result;
            }
            return 1;
        } catch (TalarioException $error) {
            self::assertNotInstanceOf(InternalException::class, $error, $error->getMessage());
            return 0;
        }
    }

    public function testDatasetsSurviveArbitraryArguments(): void
    {
        $isForUsers = static fn($method) => $method->isPublic()
        && !$method->isStatic()
        && !str_contains((string) $method->getDocComment(), '@internal');
        $methods = array_filter((new ReflectionClass(Dataset::class))->getMethods(), $isForUsers);
        $completed = 0;
        for ($try = 0; $try < 20_000; $try++) {
            $method = self::pick($methods);
            $completed += $this->completes(fn() => self::pick($this->pool)
                ->{$method->name}(...$this->arguments($method)));
        }
        self::assertGreaterThan(5000, $completed);
    }

    public function testTransformersSurviveArbitraryArguments(): void
    {
        $classes = array_map(
            static fn($path) => 'Talario\Transformers\\' . basename($path, '.php'),
            glob(self::ROOT . '/php/src/Transformers/*.php'),
        );
        $completed = 0;
        for ($try = 0; $try < 10_000; $try++) {
            $class = self::pick($classes);
            $completed += $this->completes(function () use ($class) {
                $transformer = new $class(...$this->arguments((new ReflectionClass($class))->getConstructor()));
                $transformer->fitTransform(self::pick($this->pool));
                $transformer = ModelStore::fromString(ModelStore::toString($transformer));
                return $transformer->transform(self::pick($this->pool));
            });
        }
        self::assertGreaterThan(500, $completed);
    }

    public static function largeTables(): array
    {
        $ids = '$ids = Dataset::fromRows(array_map(fn ($at) => ["id" => "{$at}"], range(1, 100_000)));';
        return [
            'endless rows' => [
                'Dataset::fromRows((function () { for ($at = 0;; $at++) yield ["id" => "row {$at}"]; })())',
            ],
            'long rows' => [
                '$file = gzopen($path = stream_get_meta_data($kept = tmpfile())["uri"], "w1");
                for ($part = 1; $part <= 100; $part++) gzwrite($file, str_repeat("x", 1 << 20) . ($part % 50 ? "," : "\n"));
                gzclose($file); Dataset::load($path)',
            ],
            'many tables' => [$ids . '$ids->concat(...array_fill(0, 2000, $ids))'],
            'casts' => [$ids . 'for ($all = [];;) $all[] = $ids->cast(["id" => "string"])'],
        ];
    }

    /** @dataProvider largeTables */
    public function testATableStopsNearTheMemoryLimit(string $work): void
    {
        $code =
            'use Talario\Dataset; $start = peakKilobytes(); try { '
            . $work
            . '; }
            catch (Talario\Exception\MemoryException) { echo (peakKilobytes() - $start) >> 10; }';
        [$status, $megabytes] = self::script($code, ['-d', 'talario.memory_limit=40M']);
        self::assertSame([0, true], [$status, ctype_digit($megabytes)], $megabytes);
        self::assertLessThan(80, (int) $megabytes);
    }

    public function testCellsTooManyForTheMemoryLimitAreAnException(): void
    {
        $code = '$data = Talario\Dataset::fromTensors(Tensor::arange(3_000_000))->withLabel(null);
            foreach ([$data, $data->head(600_000)->cast(["string"])] as $table) foreach (["column", "distinct"] as $read) {
                try { $table->$read("0"); echo "read "; } catch (Talario\Exception\MemoryException) { echo "refused "; }
            }';
        self::assertSame([0, str_repeat('refused ', 4)], self::script($code, ['-d', 'memory_limit=24M']));
    }
}
