<?php

declare(strict_types=1);

namespace Talario\Tests\Onnx;

use Talario\Engine;
use Talario\Onnx\OnnxModel;
use Talario\SafeTensorsIO;
use Talario\Tensor;
use Talario\Tests\Console\ConsoleCase;

/** The models are those of `record_onnx.py`. */
abstract class OnnxCase extends ConsoleCase
{
    protected const MODELS = __DIR__ . '/../fixtures/onnx';

    protected static function model(string $name): OnnxModel
    {
        return OnnxModel::load(self::MODELS . "/{$name}.onnx");
    }

    /** The recorded tensors whose names start with the prefix, without it. */
    protected static function recorded(string $prefix): array
    {
        $found = [];
        foreach (SafeTensorsIO::load(self::MODELS . '/answers.safetensors') as $name => $tensor) {
            $found += str_starts_with($name, $prefix) ? [substr($name, strlen($prefix)) => $tensor] : [];
        }
        return $found;
    }

    /** The last output for the recorded inputs. */
    protected static function answer(OnnxModel $model, string $name, string $device = 'cpu'): array
    {
        $inputs = array_map(static fn(Tensor $input) => $input->to($device), self::recorded("{$name}/in/"));
        $outputs = Engine::noGrad(static fn() => $model->run($inputs));
        return end($outputs) instanceof Tensor ? end($outputs)->toArray() : array_map(array_values(...), end($outputs));
    }

    /** Copies a model's files to the test's folder, and gives its path. */
    protected function copy(string $name): string
    {
        array_map(fn($path) => $this->file(
            basename($path),
            file_get_contents($path),
        ), glob(self::MODELS . "/{$name}.*"));
        return "{$this->dir}/{$name}.onnx";
    }
}
