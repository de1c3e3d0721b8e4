<?php

declare(strict_types=1);

namespace Talario\Tests\Serving;

use Fiber;
use FiberError;
use Talario\Autograd\Context;
use Talario\Autograd\CustomFunction;
use Talario\Engine;
use Talario\Precision;
use Talario\Tensor;
use Talario\Tests\Saved\StoreCase;

/** A script that serves many requests. */
final class WorkerTest extends StoreCase
{
    public function testResetEndsARequestAndKeepsTensors(): void
    {
        $threads = Engine::threads();
        Engine::setThreads($threads + 1);
        Engine::setPrecision(Precision::Fast);
        Engine::setDefaultDevice(self::vulkan()['id']);
        [$kept, $seeded] = [Tensor::ones([2]) + 1, Engine::getRngState()];
        Tensor::ones([3], device: 'cpu')[Tensor::from([9], device: 'cpu')];
        Engine::reset();

        self::assertSame([$threads, Precision::Exact, 'cpu'], [
            Engine::threads(),
            Engine::precision(),
            Engine::defaultDevice(),
        ]);
        self::assertFalse($seeded->equal(Engine::getRngState()));
        self::assertSame([2.0, 2.0], $kept->toArray());
    }

    public function testEachFiberHasItsOwnGradMode(): void
    {
        $seen = [];
        $note = static function (string $where) use (&$seen): void {
            $seen[$where] = (Tensor::ones([1], requiresGrad: true) * 2)->requiresGrad();
        };
        $work = static function (string $name) use ($note): void {
            $note("{$name} starts");
            Engine::noGrad(static function () use ($name, $note): void {
                Fiber::suspend();
                $note("{$name} resumes");
            });
            $note("{$name} ends");
        };
        [$first, $second, $dropped] = [new Fiber($work), new Fiber($work), new Fiber($work)];
        $first->start('first');
        $note('main');
        Engine::noGrad(static function () use ($first, $second, $note): void {
            $second->start('second');
            $first->resume();
            $note('main under noGrad');
        });
        $dropped->start('dropped');
        unset($dropped);
        $second->resume();
        $note('main ends');
        self::assertSame(['first resumes', 'main under noGrad', 'second resumes'], array_keys($seen, false, true));
        self::assertCount(10, $seen);
    }

    public function testAGradientCannotSuspendItsFiber(): void
    {
        $function = new class extends CustomFunction {
            public static function forward(Context $ctx, Tensor $x): Tensor
            {
                return $x * 2;
            }

            public static function backward(Context $ctx, Tensor $gradient): Tensor
            {
                Fiber::suspend();
                return $gradient;
            }
        };
        $fiber = new Fiber($function::apply(Tensor::ones([], requiresGrad: true))->backward(...));
        self::assertThrows(FiberError::class, 'Cannot switch fibers', $fiber->start(...));
        self::assertTrue(Engine::isGradEnabled());
    }

    public function testAForkedChildLeavesTheGpuAndWorksOnTheCpu(): void
    {
        $code = '$x = Tensor::ones([2], device: "vulkan"); if (pcntl_fork() === 0) {
                try { $x + 1; } catch (Talario\Exception\DeviceException $error) { echo $error->getMessage(); }
                unset($x); Engine::synchronize(); Engine::reset(); echo " ", Tensor::ones([3])->sum()->item(); exit;
            } pcntl_wait($status); echo " $status ", $x->sum()->item();';
        self::vulkan();
        [, $output] = self::script($code, [], ['TALARIO_VULKAN_VALIDATE' => '0']);
        self::assertStringEndsWith('so the child cannot use it 3 0 2', $output);
    }

    public static function failures(): array
    {
        return [
            'lost in a submission' => ['vkQueueSubmit', 'DeviceException: the GPU was lost', 'lost'],
            'lost in a wait' => ['vkWaitForFences', 'DeviceException: the GPU was lost', 'lost'],
            'out of memory' => ['vkAllocateMemory', 'MemoryException: out of memory on the GPU', '2'],
        ];
    }

    /** @dataProvider failures */
    public function testTheWorkerGoesOnAfterTheGpuFails(string $call, string $error, string $old): void
    {
        self::vulkan();
        mkdir($this->dir);
        exec('cc -shared -fPIC ' . escapeshellarg(__DIR__ . '/failing_loader.c') . " -o {$this->dir}/libvulkan.so.1");
        preg_match('~/\S*/libvulkan\.so\.1\S*~', file_get_contents('/proc/self/maps'), $loader);
        $code =
            'Engine::setDefaultDevice("vulkan"); $old = Tensor::ones([2]); $old->toArray(); putenv("FAILING_CALL='
            . $call
            . '");
            try { Tensor::ones([20_000_000])[-1]->item(); } catch (Talario\TalarioException $error) { echo $error::class, ": ", $error->getMessage(); }
            putenv("FAILING_CALL"); echo "\n";
            try { echo $old->sum()->item(); } catch (Talario\Exception\DeviceException) { echo "lost"; }
            echo " ", Tensor::ones([3])->sum()->item(), " ", Tensor::ones([1])->device(); Engine::synchronize();';
        $environment = ['LD_LIBRARY_PATH' => $this->dir, 'REAL_LOADER' => $loader[0], 'TALARIO_VULKAN_VALIDATE' => '0'];
        [$status, $output] = self::script($code, [], $environment);
        self::assertSame(0, $status, $output);
        self::assertStringContainsString($error, $output);
        self::assertStringContainsString("\n{$old} 3 vulkan:", $output);
    }
}
