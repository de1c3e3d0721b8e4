<?php

declare(strict_types=1);

namespace Talario\Tests\Console;

use Talario\Internal\Console\KernelCheck;
use Talario\Tensor;

final class DoctorTest extends ConsoleCase
{
    public function testAMachineWithoutVulkanIsWell(): void
    {
        $ini = ['talario.threads=3', 'talario.memory_limit=512M', 'opcache.enable=0'];
        [$status, $output, $errors] = $this->talario(['doctor'], $ini, self::NO_VULKAN + ['TMPDIR' => $this->dir]);
        self::assertSame([0, ''], [$status, $errors]);
        self::assertRow(['extension', phpversion('talario')], $output);
        self::assertRow(['threads', '3'], $output);
        self::assertRow(['talario.memory_limit', '512M'], $output);
        self::assertRow(['TALARIO_DEVICE', 'cpu'], $output);
        self::assertRow(['cpu', 'ok', 'trained a small network'], $output);
        self::assertRow(['save and load', 'ok', 'the loaded model gives the same answers'], $output);
        self::assertMatchesRegularExpression('/SIMD +(avx|neon|scalar)/i', $output);
        self::assertMatchesRegularExpression('/vulkan +none: .*Vulkan/', $output);
        self::assertStringContainsString('so work runs on the CPU', $output);
        self::assertStringContainsString('OPcache is off', $output);
        self::assertSame([], $this->names());
    }

    public function testALoaderThatDoesNotOpenIsNamed(): void
    {
        $this->file('libvulkan.so.1', '');
        [$status, $output] = $this->talario(['doctor'], environment: ['LD_LIBRARY_PATH' => $this->dir]);
        self::assertSame(0, $status);
        self::assertStringContainsString('There is no Vulkan loader', $output);
    }

    public function testAVulkanDeviceIsComparedWithTheCpu(): void
    {
        $device = self::vulkan();
        $output = $this->succeed('doctor');
        $verdict = $device['exact'] ? 'with the same bits as the CPU' : '(with the same bits|within)';
        self::assertMatchesRegularExpression(
            "/{$device['id']} +ok +ran the kernels and trained a small network, {$verdict}/",
            $output,
        );
        self::assertSame(!$device['gpu'], preg_match("/{$device['id']} .*it runs in software/", $output) === 1);
    }

    public function testOneBitOfDifferenceFailsOnlyAnExactDevice(): void
    {
        $expected = Tensor::from([1.0, -2.0]);
        $agrees = static fn($value, $tolerance) => KernelCheck::agree(
            Tensor::from([$value, -2.0]),
            $expected,
            $tolerance,
        );
        self::assertSame([true, false], [$agrees(1.0, 0), $agrees(1.000_000_1, 0)]);
        self::assertSame([true, false, false], [$agrees(1.000_000_1, 1e-3), $agrees(1.01, 1e-3), $agrees(NAN, 1e-3)]);
    }

    /** @dataProvider faults */
    public function testAFaultFailsIt(string $cause, array $environment): void
    {
        [$status, $output, $errors] = $this->talario(['doctor'], environment: $environment + self::NO_VULKAN);
        self::assertSame(1, $status);
        self::assertMatchesRegularExpression("~^talario: .*{$cause}.*\n$~D", $errors);
        self::assertStringNotContainsString('All is well', $output);
    }

    public static function faults(): array
    {
        return [
            ['default device: .*vulkan', ['TALARIO_DEVICE' => 'vulkan:9']],
            ['save and load: cannot save', ['TMPDIR' => __FILE__]],
            ['no device can be used: .*libnone', ['TALARIO_BLAS' => '/nonexistent/libnone.so']],
        ];
    }

    public function testWithoutTheExtensionItSaysWhatToDo(): void
    {
        [$status, $output] = $this->execute([PHP_BINARY, '-n', self::PROGRAM, 'doctor']);
        self::assertSame(1, $status);
        self::assertRow(['extension', 'not loaded'], $output);
        self::assertStringContainsString("Add the line 'extension=talario' to", $output);
        [$status, , $errors] = $this->execute([PHP_BINARY, '-n', self::PROGRAM, 'inspect', self::PENGUINS]);
        self::assertSame(1, $status);
        self::assertStringContainsString("run 'talario doctor'", $errors);
    }
}
