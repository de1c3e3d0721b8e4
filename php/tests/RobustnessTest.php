<?php

declare(strict_types=1);

namespace Talario\Tests;

use ReflectionClass;
use ReflectionMethod;
use stdClass;
use Talario\DType;
use Talario\Engine;
use Talario\Exception\InternalException;
use Talario\NN\Functional;
use Talario\TalarioException;
use Talario\Tensor;
use TypeError;

/** Nothing that a script does may crash PHP. */
final class RobustnessTest extends TestCase
{
    public function testEveryMethodSurvivesArbitraryArguments(): void
    {
        mt_srand(1);
        $values = static fn() => [
            [
                Tensor::randn([2, 3], requiresGrad: true),
                Tensor::ones([1, 2, 3, 3]),
                Tensor::from([1, 0]),
                Tensor::from(true),
                Tensor::ones([0, 2]),
            ],
            [
                null,
                true,
                0,
                1,
                -1,
                2,
                PHP_INT_MAX,
                PHP_INT_MIN,
                0.5,
                NAN,
                -INF,
                DType::UInt8,
                DType::Float16,
                new stdClass(),
                STDERR,
            ],
            ['', 'cpu', 'sum', "\xff\0", [], [2], [3, -1], [PHP_INT_MAX, 2], [[1], [2.5]], ['a' => null], range(1, 20)],
        ];
        $methods = [
            ...(new ReflectionClass(Tensor::class))->getMethods(),
            ...(new ReflectionClass(Functional::class))->getMethods(),
        ];
        $completed = 0;
        foreach (array_filter($methods, static fn(ReflectionMethod $method) => $method->isPublic()) as $method) {
            for ($try = 0; $try < 150; $try++) {
                $kinds = $values();
                $pick = static fn(array $items) => $items[array_rand($items)];
                $arguments = array_map(
                    static fn() => $pick($pick($kinds)),
                    array_fill(0, mt_rand(0, $method->getNumberOfParameters() + 1), 0),
                );
                try {
                    $result = [$method->isStatic() ? $method->class : $pick($kinds[0]), $method->name](...$arguments);
                    json_encode($result, JSON_PARTIAL_OUTPUT_ON_ERROR);
                    Engine::synchronize();
                    $completed++;
                } catch (TalarioException|TypeError $error) {
                    self::assertNotInstanceOf(
                        InternalException::class,
                        $error,
                        "{$method->name}: {$error->getMessage()}",
                    );
                }
            }
        }
        self::assertGreaterThan(3000, $completed);
    }

    public function testAValueTooLargeForTheMemoryLimitIsAnException(): void
    {
        $code = 'foreach ([[[20_000_000], "toBytes"], [[3_000_000], "toArray"], [[300_000, 1], "toArray"], [[2_000_000_000, 0], "toArray"], [[9000, 129], "toArray"]] as [$shape, $read]) {
            try { Tensor::zeros($shape)->$read(); echo "read "; } catch (Talario\Exception\MemoryException) { echo "refused "; }
        } echo count(Tensor::zeros([500_000])->toArray());';
        self::assertSame([0, str_repeat('refused ', 5) . '500000'], self::script($code, ['-d', 'memory_limit=48M']));
    }

    public function testATensorTooLargeForTheProcessIsAnException(): void
    {
        $code = '$kept = Tensor::ones([2]) * 3;
            posix_setrlimit(POSIX_RLIMIT_AS, 2 << 30, 2 << 30);
            try { Tensor::zeros([2_000_000_000]); } catch (Talario\Exception\MemoryException $error) { echo $error->getMessage(); }
            echo $kept;';
        self::assertMatchesRegularExpression(
            '/^zeros: out of memory on cpu.*tensor\(\[3\., 3\.\]\)$/',
            self::script($code)[1],
        );
    }

    public function testFatalErrorsAndExitUnwindThroughNativeCode(): void
    {
        $check = '$x = Tensor::ones([1], requiresGrad: true); register_shutdown_function(fn() => print($x * 2));';
        $ending = 'tensor([2.], requiresGrad=true)';
        self::assertSame([7, $ending], self::script($check . 'Engine::noGrad(fn() => exit(7)); echo "went on";'));

        $hoard = '$all = new SplFixedArray(400_000); Engine::noGrad(function () use ($x, $all) { for ($i = 0;; $i++) { $all[$i] = $x->detach(); } });';
        [$status, $output] = self::script('register_shutdown_function(fn() => ini_set("memory_limit", "64M"));'
        . $check
        . $hoard, ['-d', 'memory_limit=16M']);
        self::assertSame(255, $status);
        self::assertMatchesRegularExpression('/Allowed memory size.*' . preg_quote($ending, '/') . '$/s', $output);
    }

    public function testAForkedChildGetsItsOwnThreads(): void
    {
        $code = 'Engine::setThreads(3); $work = fn() => Tensor::ones([300, 300])->matmul(Tensor::ones([300, 300]))->amax()->item();
            echo $work(), " "; $child = pcntl_fork();
            if ($child === 0) { exit($work() === 300.0 ? 5 : 1); }
            pcntl_waitpid($child, $status); echo pcntl_wexitstatus($status), " ", $work();';
        self::assertSame([0, '300 5 300'], self::script($code));
    }

    public function testAForkedChildThatTouchesTheGpuGetsAnException(): void
    {
        $code =
            '$x = Tensor::ones([2], device: "'
            . self::vulkan()['id']
            . '"); $x->toArray(); $child = pcntl_fork();
            if ($child === 0) { try { ($x + 1)->toArray(); } catch (Talario\Exception\DeviceException) { echo "refused "; } exit(5); }
            pcntl_waitpid($child, $status); echo pcntl_wexitstatus($status), " ", $x->sum()->item();';
        // The validation layer waits at exit for a thread that the child does not have.
        self::assertSame([0, 'refused 5 2'], self::script($code, [], ['TALARIO_VULKAN_VALIDATE' => '0']));
    }
}
