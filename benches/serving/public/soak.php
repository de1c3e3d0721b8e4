<?php

/** Each request checks that it starts clean, does what `?kind=` says, and leaves all the mess that it can. */

declare(strict_types=1);

namespace Talario\Benches\Serving;

use Talario\Engine;
use Talario\Exception\MemoryException;
use Talario\ModelStore;
use Talario\NN\Module;
use Talario\Pipeline;
use Talario\Precision;
use Talario\TalarioException;
use Talario\Tensor;

require_once __DIR__ . '/../Models.php';

register_shutdown_function(static function (): void {
    echo error_get_last()['message'] ?? '';
});

$modes = [Engine::isGradEnabled(), Engine::precision(), Engine::threads(), Engine::defaultDevice()];
if ($modes !== [true, Precision::Exact, 1, 'cpu'] || str_starts_with(Engine::getRngState()->toBytes(), pack('P', 7))) {
    exit('the last request shows');
}
Engine::manualSeed(7);
Engine::setPrecision(Precision::Fast);
Engine::setThreads(2);

function network(int $input): string
{
    /** @var Module $network */
    $network = ModelStore::load((string) getenv('TALARIO_SERVED') . '/network');
    $answer = Models::run($network, $input);
    if (($input % 4) === 0) {
        array_map(static fn(Tensor $weight): Tensor => $weight->detach()->zero_(), $network->parameters());
    }
    return $answer;
}

function predict(string $json): string
{
    $pipeline = Pipeline::load((string) getenv('TALARIO_SERVED') . '/pipeline');
    return (string) json_encode($pipeline->predictProba([json_decode($json, true)]));
}

/** Minutes of work in one kernel. */
function timeOut(): string
{
    set_time_limit(1);
    $factor = Tensor::ones([1, 1])->expand([1024, 1 << 20]);
    return (string) $factor->matmul($factor->t())->sum()->item();
}

function hoard(): string
{
    $hoard = array_map(static fn(int $size): Tensor => Tensor::zeros([$size << 18]), range(1, 40));
    Engine::synchronize();
    return (string) count($hoard);
}

/** It leaves recorded work with a bad index in it. */
function leave(bool $isFatal): never
{
    $pending = Tensor::ones([3])[Tensor::from([9])];
    exit($isFatal ? str_repeat('x', count($pending) << 40) : 'left');
}

$body = (string) file_get_contents('php://input');
try {
    echo
        Engine::noGrad(static fn(): string => match ($_GET['kind'] ?? '') {
            'network' => network((int) $body),
            'timeout' => timeOut(),
            'memory' => hoard(),
            'fatal' => leave(true),
            'exit' => leave(false),
            default => predict($body),
        })
    ;
} catch (TalarioException $error) {
    http_response_code($error instanceof MemoryException ? 507 : 400);
    echo $error->getMessage();
}
