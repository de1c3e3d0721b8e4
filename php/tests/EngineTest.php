<?php

declare(strict_types=1);

namespace Talario\Tests;

use LogicException;
use ReflectionExtension;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\AutogradException;
use Talario\Exception\DeviceException;
use Talario\Tensor;

final class EngineTest extends TestCase
{
    public function testBackwardCollectsGradientsOnce(): void
    {
        $x = Tensor::from([1.0, 3.0], requiresGrad: true);
        $loss = ($x ** 2)->sum();
        self::assertNull($x->grad());
        $loss->backward();
        self::assertThrows(AutogradException::class, 'second time', $loss->backward(...));
        self::assertSame([2.0, 6.0], $x->grad()->toArray());
    }

    public function testNoGradReturnsTheResultAndEndsWithAnException(): void
    {
        $x = Tensor::ones([1], requiresGrad: true);
        self::assertFalse(Engine::noGrad(static fn() => $x * 2)->requiresGrad());
        self::assertThrows(
            LogicException::class,
            'inner',
            static fn() => Engine::noGrad(static fn() => throw new LogicException('inner')),
        );
        self::assertTrue(($x * 2)->requiresGrad());
    }

    public function testTheDefaultDeviceComesFromTheVariableThenTheIni(): void
    {
        $show = 'try { echo Engine::defaultDevice(); } catch (Talario\TalarioException $error) { echo $error->getMessage(); }';
        $ini = ['-d', 'talario.device=tpu'];
        self::assertSame([0, 'cpu'], self::script($show, $ini, ['TALARIO_DEVICE' => 'cpu']));
        self::assertStringContainsString("there is no device 'tpu'", self::script($show, $ini, [
            'TALARIO_DEVICE' => '',
        ])[1]);
        self::assertSame([0, 'cpu'], self::script('ini_set("talario.device", "cpu");' . $show, $ini, [
            'TALARIO_DEVICE' => '',
        ]));
    }

    public function testAutoPassesOverSoftwareDevices(): void
    {
        Engine::setDefaultDevice('auto');
        $gpus = array_filter(array_column(Engine::devices(), 'gpu', 'id'));
        self::assertContains(Engine::defaultDevice(), $gpus === [] ? ['cpu'] : array_keys($gpus));
    }

    public function testWithoutADriverAutoIsTheCpuAndVulkanThrows(): void
    {
        $code = 'echo Engine::defaultDevice(), count(Engine::devices()); Tensor::ones([1], device: "vulkan");';
        $none = ['TALARIO_DEVICE' => 'auto', 'VK_DRIVER_FILES' => '/nonexistent', 'VK_ICD_FILENAMES' => '/nonexistent'];
        self::assertMatchesRegularExpression(
            "/^cpu1.*DeviceException: ones: the device 'vulkan' is not available/s",
            self::script($code, [], $none)[1],
        );
    }

    public function testTensorsMoveBetweenDevicesAndDoNotMix(): void
    {
        $id = self::vulkan()['id'];
        $x = Tensor::from([1.0, 2.0], device: $id);
        self::assertSame([$id, [2.0, 4.0]], [$x->device(), ($x * 2)->to('cpu')->toArray()]);
        self::assertThrows(
            DeviceException::class,
            "different devices, {$id} and cpu",
            static fn() => $x + Tensor::ones([2]),
        );
    }

    public function testThreadsAreSetByTheIniAndByTheScript(): void
    {
        self::assertSame(
            [0, '35'],
            self::script('echo Engine::threads(); Engine::setThreads(5); echo Engine::threads();', [
                '-d',
                'talario.threads=3',
            ]),
        );
        self::assertThrows(ArgumentException::class, 'cannot be -1', static fn() => Engine::setThreads(-1));
        self::assertThrows(ArgumentException::class, 'limit of 1024', static fn() => Engine::setThreads(PHP_INT_MAX));
    }

    public function testEagerModeRunsEachKernelAtOnce(): void
    {
        $code = '$x = Tensor::ones([2]) + 1; echo Engine::stats()["kernels"];';
        self::assertSame([[0, '0'], [0, '2']], [
            self::script($code, [], ['TALARIO_EAGER' => '0']),
            self::script($code, [], ['TALARIO_EAGER' => '1']),
        ]);
    }

    public function testPhpinfoListsTheKernelsAndTheSettings(): void
    {
        $this->expectOutputRegex('/CPU kernels => \w+.*talario\.device => auto/s');
        (new ReflectionExtension('talario'))->info();
    }
}
