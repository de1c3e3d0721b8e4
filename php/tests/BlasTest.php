<?php

declare(strict_types=1);

namespace Talario\Tests;

/** The settings. `tests/blas` covers the arithmetic. */
final class BlasTest extends TestCase
{
    private const MULTIPLY = 'echo Tensor::from([2.0, 3.0])->matmul(Tensor::from([4.0, 5.0]))->item(), " ";';
    private const DESCRIBE = 'echo Engine::devices()[0]["name"], " ", json_encode(Engine::devices()[0]["exact"]);';

    public function testTheIniFindsTesseroAndTheVariableOverridesIt(): void
    {
        $folder = sys_get_temp_dir() . '/' . uniqid('talario-test-', true);
        $library = "{$folder}/libtessero.so.2";
        mkdir($folder);
        $compile = ['cc', '-shared', '-fPIC', '-o', $library, self::ROOT . '/tests/blas/double.c', '-lm'];
        self::assertSame(0, proc_close(proc_open($compile, [], $pipes)));
        $run = static fn($variable) => self::script(
            self::MULTIPLY . self::DESCRIBE,
            ['-d', 'talario.blas=tessero'],
            ['TALARIO_BLAS' => $variable, 'LD_LIBRARY_PATH' => $folder],
        )[1];
        [$fromIni, $fromVariable] = [$run(''), $run('builtin')];
        unlink($library);
        rmdir($folder);
        self::assertMatchesRegularExpression('/^23 CPU \([\w-]+, Tessero 0.2.0\) true$/', $fromIni);
        self::assertMatchesRegularExpression('/^23 CPU \([\w-]+\) true$/', $fromVariable);
    }

    public function testAMissingLibraryThrowsAtEveryUse(): void
    {
        $catch = 'catch (Talario\Exception\DeviceException $error) { echo $error->getMessage(), "\n"; }';
        $code = 'try {' . self::MULTIPLY . "} {$catch} try {" . self::DESCRIBE . "} {$catch}";
        [$status, $output] = self::script($code, [], ['TALARIO_BLAS' => './absent.so']);
        self::assertSame([0, 2], [$status, substr_count($output, "the BLAS './absent.so' is not available")], $output);
    }
}
